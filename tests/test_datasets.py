import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from hearthflow.datasets import CATALOGUE, Dataset, Download, download, save, simulate
from hearthflow.datasets.catalogue import find
from hearthflow.errors import DownloadError, OutputError, SettingError
from support import SHARED, invoke, needs_shared, read

FILES = {"a.csv": b"time,co2\n" * 20_000, "b.csv": b"time,sound\n" * 20_000}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.asked.append(name)
        if name not in self.server.files:
            self.send_error(404)
        elif (content := self.server.files[name]) is not None:
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: self.server.cut.get(name)])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves its `dataset` on loopback. A file that is None gets no answer, and one in `cut` only so many bytes."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as made:
        files = tuple(Download(name, len(data), hashlib.sha256(data).hexdigest()) for name, data in FILES.items())
        address = f"http://127.0.0.1:{made.server_port}"
        made.dataset = Dataset("toy", "Nothing", "Nobody", "CC0", False, address, address, files)
        made.files, made.cut, made.asked = dict(FILES), {}, []
        thread = threading.Thread(target=made.serve_forever, args=[0.01])
        thread.start()
        yield made
        made.shutdown()
        thread.join()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_missing_files_are_fetched(server, tmp_path):
    folder = tmp_path / "new" / "toy"
    assert download(server.dataset, folder) == [folder / name for name in FILES]
    (folder / "b.csv").unlink()
    download(server.dataset, folder)
    download(server.dataset, folder)
    assert contents(folder) == FILES
    assert server.asked == ["a.csv", "b.csv", "b.csv"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda server: server.files.update({"b.csv": FILES["b.csv"].upper()}), "SHA-256 checksum is"),
        (lambda server: server.files.update({"b.csv": FILES["b.csv"] + b"\n"}), "longer than the published"),
        (lambda server: server.cut.update({"b.csv": 70_000}), "ended after 70,000 of 220,000 bytes"),
        (lambda server: server.files.update({"b.csv": None}), "connection failed"),
        (lambda server: server.files.pop("b.csv"), "answered 404"),
    ],
)
def test_a_failed_download_leaves_nothing_and_replaces_nothing(server, tmp_path, spoil, cause):
    spoil(server)
    (tmp_path / "b.csv").write_bytes(b"mine")
    with pytest.raises(DownloadError, match=f"/b.csv: .*{cause}"):
        download(server.dataset, tmp_path, overwrite=True)
    assert contents(tmp_path) == {"b.csv": b"mine"}


def test_a_differing_file_is_replaced_only_when_asked(server, tmp_path):
    (tmp_path / "b.csv").write_bytes(b"mine")
    with pytest.raises(OutputError, match=r"b\.csv exists and differs.*--overwrite"):
        download(server.dataset, tmp_path)
    assert (contents(tmp_path), server.asked) == ({"b.csv": b"mine"}, [])
    download(server.dataset, tmp_path, overwrite=True)
    assert contents(tmp_path) == FILES


def test_what_cannot_be_downloaded_says_why(server, write):
    with pytest.raises(OutputError, match="Cannot write"):
        download(server.dataset, write("a file"))
    with pytest.raises(SettingError, match=f"Get it from {server.dataset.page}"):
        download(replace(server.dataset, files=()))
    with pytest.raises(SettingError, match="Did you mean 'robod'"):
        find("robot")


def test_the_command_downloads_and_gives_credit(server, tmp_path, monkeypatch):
    monkeypatch.setattr("hearthflow.datasets.catalogue.CATALOGUE", [server.dataset])
    monkeypatch.chdir(tmp_path)
    done = invoke("datasets", "download", "toy", "--json")
    assert json.loads(done.stdout)["paths"] == ["toy/a.csv", "toy/b.csv"]
    assert "Credit: Nobody. Licence: CC0, as others quote it" in done.stderr
    assert contents(tmp_path / "toy") == FILES


def test_the_list_gives_credit_and_marks_licences_that_were_not_seen():
    text, listed = invoke("datasets").stdout, json.loads(invoke("datasets", "--json").stdout)["datasets"]
    assert all(own.credit in text and own.page in text for own in CATALOGUE)
    unseen = [own["name"] for own in listed if not own["licence_seen"]]
    assert unseen == ["uci-occupancy", "uci-room-occupancy", "aalborg", "robod"]
    assert text.count("as others quote it") == len(unseen)
    assert [own["files"] for own in listed if own["licence"] == "Not for redistribution"] == [[]]


@needs_shared
@pytest.mark.parametrize(("name", "folder"), [("uci-occupancy", "formats/uci"), ("ha-history", "homes/ha_history")])
def test_the_checksums_are_those_of_the_published_files(name, folder):
    for file in find(name).files:
        data = (SHARED / "data" / folder / file.name).read_bytes()
        assert (len(data), hashlib.sha256(data).hexdigest()) == (file.size, file.sha256)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_simulated_home_is_written_with_a_truth_that_reads_as_labels(tmp_path, ending):
    log, truth, home = tmp_path / "home.txt", tmp_path / f"truth.{ending}", simulate(days=2, seed=3)
    options = "--out", log, "--occupancy", truth, "--every", "5min", "--days", 2, "--seed", 3, "--json"
    assert json.loads(invoke("datasets", "simulate", *options).stdout)["turn_ons"] == home.turn_ons
    assert read(log).summary.events_in == len(home.events)
    result, expected = read(truth), home.occupancy("5min")
    assert {(e.kind, e.room) for e in result.events()} == {("label", room) for room in expected}
    found = result.to_pandas().pivot(index="time", columns="sensor", values="value")
    assert list(found.index) == list(pd.DatetimeIndex(expected.index))
    for room, people in expected.items():
        assert list(found[f"{room}/label/count"]) == list(people)
        assert list(found[f"{room}/label/occupied"]) == list(people > 0)


@pytest.mark.parametrize(
    ("log", "truth", "every", "cause"),
    [
        ("home.txt", "missing/truth.csv", "1min", "Cannot write"),
        ("home.txt", "truth.xls", "1min", "format"),
        ("home.txt", "truth.csv", "often", "every must be"),
        ("home.parquet", "truth.csv", "1min", "must end in .txt"),
    ],
)
def test_a_failed_simulation_leaves_the_old_log(tmp_path, write, log, truth, every, cause):
    with pytest.raises((OutputError, SettingError), match=cause):
        save(simulate(days=1), write("old", log), tmp_path / truth, every)
    assert contents(tmp_path) == {log: b"old"}


@pytest.mark.parametrize(
    ("name", "wrong"), [("home", "home.txt"), ("out", None), ("occupancy", True), ("every", [5]), ("every", 5)]
)
def test_a_wrong_type_is_named(tmp_path, name, wrong):
    right = {"home": simulate(days=1), "out": tmp_path / "home.txt", "occupancy": tmp_path / "truth.csv"}
    with pytest.raises(SettingError, match=f"^{name} must be"):
        save(**right | {name: wrong})
    assert contents(tmp_path) == {}
