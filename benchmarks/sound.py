"""Reading a WAV file as a log, beside the same measures in plain NumPy and SciPy, in one warm process."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import soundfile
from scipy.io import wavfile

import hearthflow as hf
from hearthflow.decoders.sound import MARGINS
from in_process import best_of

CASES = [(1, 16_000, 1, "PCM_16"), (60, 16_000, 1, "PCM_16"), (10, 48_000, 2, "PCM_24")]


def in_hearthflow(path):
    return [event.value for event in hf.Replay(path).run(hf.Pipeline()).events()]


def in_numpy(path):
    rate, samples = wavfile.read(path)
    windows = samples.reshape(len(samples) * 10 // rate, rate // 10, -1)
    powers = windows.var(axis=1).mean(axis=1) / 4.0 ** (8 * samples.itemsize - 1)
    levels = 10 * np.log10(powers).reshape(-1, 300)
    quiet = np.sort(levels)[:, 30]
    hours = [quiet[max(0, period - 119) : period + 1] for period in range(len(quiet))]
    floors = np.array([np.sort(hour)[len(hour) // 10] for hour in hours])
    counts = [(levels > floors[:, None] + margin).sum(axis=1) for margin in MARGINS]
    return np.column_stack([levels.mean(axis=1), *counts]).ravel()


def write(path, minutes, rate, channels, subtype):
    chance = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", rate, channels, subtype) as wav:
        for _ in range(minutes):
            loudness = chance.lognormal(-7, 1, 600).repeat(rate // 10)
            wav.write(chance.normal(size=(60 * rate, channels)) * loudness[:, None])


def megabytes(job, path):
    tracemalloc.start()
    job(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:,.0f} MB"


def measure(path):
    assert np.allclose(in_hearthflow(path), in_numpy(path)), "the readings differ"
    ours, theirs = best_of(lambda: in_hearthflow(path), lambda: in_numpy(path), seconds=6)
    times = f"{1000 * ours:,.1f} ms", f"{1000 * theirs:,.1f} ms", f"{theirs / ours:.1f}x"
    return [*times, megabytes(in_hearthflow, path), megabytes(in_numpy, path)]


def main():
    print("| Audio | hearthflow | NumPy and SciPy | Speed | Memory | NumPy's memory |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "office_2024-01-01_00-00.wav")
        for minutes, rate, channels, subtype in CASES:
            write(path, minutes, rate, channels, subtype)
            print(f"| {minutes} min, {rate} Hz, {channels} x {subtype} | {' | '.join(measure(path))} |", flush=True)


if __name__ == "__main__":
    main()
