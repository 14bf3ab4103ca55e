"""The size of a trained model, and the time that it takes to answer."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np

from hearthflow.comparison.result import Row
from hearthflow.comparison.rooms.carrying import Trained
from hearthflow.comparison.rooms.scene import Scene
from hearthflow.engine.batch import Batch
from hearthflow.engine.engine import Engine
from hearthflow.evaluation.metrics import defined

_WARM_UP, _TIMED = 50, 500


def cost_of(trained: Trained, scene: Scene) -> Row:
    """The size is of one room's weights. A sample is an instant's events, without its labels."""
    import cloudpickle

    sizes: Counter[tuple[int, str]] = Counter()
    for number, learned in enumerate(trained.learned):
        for name, array in learned["arrays"].items():
            size = len(cloudpickle.dumps(array)) if array.dtype.hasobject else array.nbytes
            sizes[number, name.partition("/")[0]] += size
    latencies = _one_at_a_time(trained, scene)
    timed = latencies[min(_WARM_UP, len(latencies) // 2) :]
    median, slow = np.percentile(timed or [np.nan], [50, 99]) * 1e3
    return {
        "bytes": max(sizes.values(), default=None),
        "batched_ms": _batched(trained, scene) * 1e3,
        "latency_ms": defined(median),
        "latency_99_ms": defined(slow),
    }


def _batched(trained: Trained, scene: Scene) -> float:
    began, samples, last = time.perf_counter(), 0, None
    for inputs, _, _ in scene.passes.steps(trained.engine(scene.passes), scene.shown({})):
        if len(inputs):
            samples += int(np.count_nonzero(np.diff(inputs.time))) + (int(inputs.time[0]) != last)
            last = int(inputs.time[-1])
    return (time.perf_counter() - began) / max(samples, 1)


def _one_at_a_time(trained: Trained, scene: Scene) -> list[float]:
    engine, seconds = trained.engine(scene.passes), []
    for sample, following in islice(pairwise(_samples(scene, engine)), _WARM_UP + _TIMED):
        began = time.perf_counter()
        deque(engine.steps(sample, min(int(sample.time[0]) + 1, int(following.time[0]))), maxlen=0)
        seconds.append(time.perf_counter() - began)
    return seconds


def _samples(scene: Scene, engine: Engine) -> Iterator[Batch]:
    shown = scene.shown({})
    for piece in scene.passes.log.pieces(engine.home):
        batch = shown(piece.batch)
        starts = np.unique(batch.time, return_index=True)[1].tolist()
        yield from (batch.take(slice(*rows)) for rows in pairwise([*starts, len(batch)]))
