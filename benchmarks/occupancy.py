"""The default occupancy model beside river, on a simulated year of 30-second samples."""

import argparse
import tempfile
import time
from pathlib import Path

from processes import side_by_side, timed

HERE = Path(__file__)
_SENSORS = ["co2", "temperature", "humidity", "sound"]


def write_logs(folder: Path, days: int) -> None:
    """The room with labels and without, and the features that the default computes for it."""
    import numpy as np
    import pandas as pd

    import hearthflow as hf
    from hearthflow.datasets import simulate_room
    from hearthflow.operators.occupancy.default import Occupancy

    parts = []

    class Recording(Occupancy):
        def describe(self, room, moments):
            features = super().describe(room, moments)
            parts.append(features[moments.fresh != 0])
            return features

    minutes = simulate_room("work", days, seed=1)
    table = minutes[_SENSORS].resample("30s").interpolate().round(2)
    table.to_csv(folder / "office.csv")
    hf.Replay(folder / "office.csv").run(Recording(), keep=False)
    table["occupied"] = (minutes["count"].resample("30s").ffill() > 0).astype(int)
    table.to_csv(folder / "labelled_office.csv")
    varying = np.any([(part != parts[0][0]).any(axis=0) for part in parts], axis=0)
    features = pd.DataFrame(np.concatenate([part[:, varying] for part in parts])).add_prefix("f")
    features.assign(occupied=table.occupied.to_numpy()).to_parquet(folder / "features.parquet")
    print(f"{len(table):,} samples, {varying.sum()} features")


def river(features: Path) -> None:
    """It is handed the finished features, and writes nothing."""
    import pyarrow.parquet as pq
    from river import linear_model, preprocessing

    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    for batch in pq.ParquetFile(features).iter_batches(4096):
        for row in batch.to_pylist():
            label = row.pop("occupied")
            model.predict_proba_one(row)
            model.learn_one(row, label)


def one_at_a_time(log: Path, samples: int = 20_000) -> None:
    """From a sample's first reading to its results, as a live feed would send them."""
    from datetime import timedelta

    import numpy as np
    import pandas as pd

    import hearthflow as hf
    from hearthflow import operators as op

    engine, seconds = hf.Engine(op.Occupancy()), []
    engine.home.sensors.code("occupied", "label")
    for when, row in pd.read_csv(log, index_col=0, parse_dates=True, nrows=samples).iterrows():
        now, readings = when.to_pydatetime(), row.to_dict()
        start = time.perf_counter()
        for sensor, value in readings.items():
            engine.send(now, sensor, value)
        engine.advance(now + timedelta(microseconds=1))
        seconds.append(time.perf_counter() - start)
    print("median {:.2f} ms, 99th percentile {:.2f} ms".format(*np.percentile(seconds, (50, 99)) * 1000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--part", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.part:
        name, path = options.part[0], Path(options.part[1])
        return write_logs(path, options.days) if name == "logs" else {"river": river, "one": one_at_a_time}[name](path)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(timed(HERE, "--days", options.days, "--part", "logs", folder).printed)
        logs = {"No labels": folder / "office.csv", "A label on every row": folder / "labelled_office.csv"}
        replay = "-m", "hearthflow", "replay", "--pipeline", "occupancy", "--json", "--out", folder / "out.csv"
        timed(*replay, logs["A label on every row"], "--until", "2024-01-05")  # Fills the cache of compiled code.
        timings = side_by_side({title: [*replay, log] for title, log in logs.items()}, rounds=3)
        peer = timed(HERE, "--part", "river", folder / "features.parquet")
        print("| Job | Time | Peak memory | Speed against river | One sample at a time |\n|---|---|---|---|---|")
        for title, own in (timings | {"river": peer}).items():
            live = timed(HERE, "--part", "one", logs[title]).printed.strip() if title in logs else ""
            ratio = peer.seconds / own.seconds
            print(f"| {title} | {own.seconds:.1f} s | {own.megabytes:,.0f} MB | {ratio:.0f}x | {live} |")
    return None


if __name__ == "__main__":
    main()
