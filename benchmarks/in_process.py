"""Times functions in this process."""

import time


def best_of(*jobs, seconds=2.0, most_rounds=50):
    """Each job's shortest time. They take turns, after a first run that loads code and fills caches."""
    for job in jobs:
        job()
    best, deadline = [float("inf")] * len(jobs), time.perf_counter() + seconds
    for finished in range(1, most_rounds + 1):
        for number, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[number] = min(best[number], time.perf_counter() - start)
        if finished >= 2 and time.perf_counter() > deadline:
            break
    return best
