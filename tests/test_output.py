import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hearthflow as hf
from hearthflow.errors import OperatorError, OutputError

LOG = """time,sensor,value
2024-01-01T10:00:00+05:30,t,21.5
2024-01-01T10:01:00+05:30,t,unavailable
2024-01-01T10:02:00+05:30,"sky, ""north"" é",cloudy
"""
READERS = {"csv": pd.read_csv, "jsonl": lambda path: pd.read_json(path, lines=True), "parquet": pd.read_parquet}


@pytest.mark.parametrize("ending", READERS)
def test_every_format_holds_what_pandas_gets(write, tmp_path, ending):
    out = tmp_path / f"out.{ending}"
    frame = hf.Replay(write(LOG)).run("clean", out, keep=True).to_pandas()
    for table in (frame, READERS[ending](out)):
        assert [pd.Timestamp(time).isoformat() for time in table.time] == [
            f"2024-01-01T10:0{n}:00+05:30" for n in range(3)
        ]
        assert list(table.sensor) == ["t", "t", 'sky, "north" é']
        np.testing.assert_equal(table.value.to_numpy(), [21.5, np.nan, np.nan])
        assert list(table.message.dropna()) == ["unavailable", "cloudy"]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_an_empty_output_still_has_its_columns(write, tmp_path, ending):
    out = tmp_path / f"out.{ending}"
    frame = hf.Replay(write(LOG)).run("lights", out, keep=True).to_pandas()
    assert list(frame) == list(READERS[ending](out)) == ["time", "sensor", "value", "message"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-(10**10), 10**10, places=4).map(float),
        min_size=1,
    )
)
def test_text_output_gives_numbers_back_exactly(write, numbers):
    log = write("time,sensor,value\n" + "".join(f"2024-01-01 10:00,x,{number}\n" for number in numbers))
    out = log.with_name("out.jsonl")
    hf.Replay(log).run(hf.Pipeline(), out)
    assert [json.loads(line, parse_int=float)["value"] for line in out.read_text().splitlines()] == numbers


def test_names_and_messages_are_no_formulas_in_csv(write, tmp_path):
    hf.Replay(write("time,sensor,value\n2024-01-01 10:00,=1+1,@x\n2024-01-01 10:00,t,-3\n")).run(
        "clean", tmp_path / "o.csv"
    )
    assert [row[1:] for row in csv.reader((tmp_path / "o.csv").read_text().splitlines())][1:] == [
        ["'=1+1", "", "'@x"],
        ["t", "-3", ""],
    ]


@pytest.mark.parametrize("route", ["itself", "folder", "symlink", "hard link"])
def test_an_input_is_never_overwritten(write, tmp_path, route):
    log = write(LOG, "home/log.csv")
    (tmp_path / "symlink.csv").symlink_to(log)
    (tmp_path / "hard link.csv").hardlink_to(log)
    with pytest.raises(OutputError, match="is an input"):
        hf.Replay(log.parent if route == "folder" else log).run(
            "clean", tmp_path / f"{route}.csv" if "link" in route else log
        )
    assert log.read_text() == LOG


@pytest.mark.parametrize("ending", READERS)
def test_a_failed_run_leaves_the_old_file_and_nothing_else(simulated, write, tmp_path, ending):
    class FailsLate(hf.Operator):
        seen = 0

        def on_batch(self, batch, ctx):
            self.seen += len(batch)
            assert self.seen < 200_000
            return batch

    out = write("old", f"out.{ending}")
    with pytest.raises(OperatorError):
        hf.Replay(simulated[1]).run(FailsLate(), out)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(out, "old")]


def test_a_replaced_file_keeps_its_permissions(write):
    out = write("old", "out.csv")
    out.chmod(0o600)
    hf.Replay(write(LOG)).run("clean", out)
    assert (out.read_text()[:4], out.stat().st_mode & 0o777) == ("time", 0o600)


@pytest.mark.parametrize(("name", "cause"), [("out.parqet", "Did you mean '.parquet'"), ("no/out.csv", "No such file")])
def test_a_wrong_output_name_is_explained(write, tmp_path, name, cause):
    with pytest.raises(hf.HearthflowError, match=cause):
        hf.Replay(write(LOG)).run("clean", tmp_path / name)


def test_an_output_does_not_go_where_it_would_be_read_as_a_log(write):
    folder = write(LOG, "home/log.csv").parent
    with pytest.raises(OutputError, match="folder of logs"):
        hf.Replay(folder).run("clean", folder / "out.csv")


def test_what_an_operator_prints_stays_out_of_the_rows(write, capsys):
    class Chatty(hf.Operator):
        def on_event(self, event, ctx):
            print("hello")

    hf.Replay(write(LOG)).run(Chatty(), "-")
    assert capsys.readouterr() == ("time,sensor,value,message\n", "hello\n" * 3)
