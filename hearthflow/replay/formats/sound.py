"""A recording as a log of four sensors. Its audio goes no further than the meter."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO

import numpy as np

from hearthflow.decoders.audio import Audio, Pcm, is_wav, open_wav
from hearthflow.decoders.readings import Sender, UndecodableError
from hearthflow.decoders.sound import PEAKS, PERIOD_SECONDS, NoiseFloor, SoundMeter, SoundReading
from hearthflow.engine.times import EPOCH, FIRST_YEAR, HOUR, LAST_YEAR, MINUTE, SECOND, UTC_EPOCH, micros
from hearthflow.engine.zone import Zone
from hearthflow.errors import LogError, SettingError
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import Events, NotALogError, Parsed, Source
from hearthflow.replay.recording_names import time_in
from hearthflow.replay.text.objects import said_in
from hearthflow.replay.text.stamps import AS_WRITTEN, Stamps

_PERIODS_PER_BLOCK = 120
_PACKED = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
TEXT = re.compile(rb"(?=.*\n)[^\x00-\x08\x0e-\x1f]*", re.DOTALL)


class Recordings:
    """One log's recordings. A room's noise floor passes from each to the next, if that follows within an hour."""

    def __init__(self, options: ReadOptions, zone: Zone) -> None:
        self._options, self._zone = options, zone
        self._floors: dict[str, tuple[int, NoiseFloor]] = {}
        self._begun: dict[tuple[str, int], str] = {}

    def recognises(self, name: str, start: bytes) -> bool:
        """Raw PCM has no mark of its own, so the name and the options decide."""
        ending = Path(_PACKED.sub("", name)).suffix.lower()
        may_be_pcm = ending == ".raw" or not (ending or TEXT.fullmatch(start))
        return is_wav(start) or ending == ".pcm" or (may_be_pcm and self._options.pcm_rate is not None)

    def source(self, name: str, start: bytes, stream: IO[bytes], room: str) -> Source:
        room = self._options.room or room
        try:
            audio = open_wav(stream) if is_wav(start) else self._open_pcm(name, stream)
        except UndecodableError as error:
            raise NotALogError(f"Cannot read {name}: {error}.") from None
        try:
            meter = SoundMeter(audio.pcm.rate, audio.pcm.channels, self._options.sound_thresholds)
        except SettingError as error:
            raise NotALogError(f"Cannot read {name}. {error}") from None
        began, offset = self._stamp(self._start(name, audio))
        if self._options.sound_start and (other := self._begun.setdefault((room, began), name)) != name:
            raise SettingError(
                f"--sound-start would lay {name} over {other}, in one room. Put each file's time in its name instead."
            )
        ended, floor = self._floors.get(room, (began, meter.floor))
        if -PERIOD_SECONDS * SECOND < began - ended <= HOUR:
            meter.floor = floor
        readings = (reading for block in audio.blocks for reading in meter.push(block))
        if (first := next(readings, None)) is None:
            raise NotALogError(f"{name} holds less than the {PERIOD_SECONDS} seconds of audio that one reading needs.")

        def blocks() -> Iterator[Parsed]:
            waiting = [first]
            for reading in readings:
                if len(waiting) == _PERIODS_PER_BLOCK:
                    yield _parsed(waiting, room, began, offset)
                    waiting = []
                waiting.append(reading)
            yield _parsed(waiting, room, began, offset)
            self._floors[room] = began + waiting[-1].end * SECOND, meter.floor

        return Source(name, "WAV sound" if is_wav(start) else "PCM sound", blocks())

    def _open_pcm(self, name: str, stream: IO[bytes]) -> Audio:
        if self._options.pcm_rate is None:
            raise SettingError(f"{name} is raw PCM, which does not state its sample rate. Give it with --pcm-rate.")
        pcm = Pcm(self._options.pcm_rate, self._options.pcm_channels or 1, self._options.pcm_format or "s16le")
        return Audio(pcm, pcm.blocks(stream))

    def _start(self, name: str, audio: Audio) -> datetime:
        stated = self._options.sound_start or time_in(Path(name).name) or audio.start
        advice = "Give --sound-start, or put the time in the file's name, as in office_2024-01-31_18-30-00.wav."
        if stated is None:
            raise LogError(f"Cannot tell when the recording in {name} began. {advice}")
        try:
            start = datetime.fromisoformat(str(stated))
        except ValueError:
            start = datetime.min
        if not FIRST_YEAR <= start.year <= LAST_YEAR:
            raise LogError(f"The recording in {name} cannot have begun at {stated}. {advice}")
        return start

    def _stamp(self, start: datetime) -> tuple[int, int]:
        """Only the start is read on the local clock, since audio runs straight through a clock change."""
        if (offset := start.utcoffset()) is not None:
            return micros(start - UTC_EPOCH), micros(offset) // MINUTE
        return (self._zone.to_micros(start), 0) if self._zone.name else (micros(start - EPOCH), AS_WRITTEN)


def _parsed(readings: list[SoundReading], room: str, began: int, offset: int) -> Parsed:
    senders = [
        Sender("sound", "sound", room, "dBFS", room),
        *(Sender(own, "number", room, None, room) for own in PEAKS),
    ]
    times = began + np.array([reading.end for reading in readings]) * SECOND
    row, sender = np.divmod(np.arange(len(readings) * len(senders)), len(senders))
    said = said_in([value for reading in readings for value in reading[1:]])
    stamps = Stamps(times, np.full(len(times), offset, np.int16))
    return Parsed(stamps, Events(row, sender.astype(np.int32), senders, said), len(times), lambda row: (row, ""))
