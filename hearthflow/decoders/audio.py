"""Decodes WAV and raw PCM as they stream by. libsndfile would seek in a stream, so it is shown a block at a time."""

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from hearthflow.arrays import Array
from hearthflow.decoders.readings import UndecodableError

BLOCK_BYTES = 1 << 20
HEADER_BYTES = 1 << 20

# ffmpeg's names for libsndfile's encodings.
SAMPLE_FORMATS = {
    "u8": "PCM_U8",
    "s8": "PCM_S8",
    "s16le": "PCM_16",
    "s24le": "PCM_24",
    "s32le": "PCM_32",
    "f32le": "FLOAT",
    "f64le": "DOUBLE",
    "mulaw": "ULAW",
    "alaw": "ALAW",
}
_WIDTHS = {"s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "f64le": 8}
# libsndfile is slow to turn integers into floats.
_DTYPES = {"s24le": "int32", "s32le": "int32", "f32le": "float32", "f64le": "float64"}
_ENDLESS = 0x7FFF_0000  # A recorder that cannot go back to its header states no length, or about 2 or 4 GiB.
_BROADCAST_TIME = re.compile(rb"bext.{324}(\d{4})\D(\d\d)\D(\d\d)(\d\d)\D(\d\d)\D(\d\d)", re.DOTALL)


class Pcm(NamedTuple):
    rate: int
    channels: int = 1
    sample_format: str = "s16le"

    def blocks(self, stream: IO[bytes], rest: bytes = b"", length: int | None = None) -> Iterator[Array]:
        """Frames by channels, from the bytes `rest` and then the stream, up to `length` bytes in all."""
        import soundfile

        frame = self.channels * _WIDTHS.get(self.sample_format, 1)
        layout = {"samplerate": self.rate, "channels": self.channels, "subtype": SAMPLE_FORMATS[self.sample_format]}
        dtype = _DTYPES.get(self.sample_format, "int16")
        while len(block := (rest + stream.read(BLOCK_BYTES))[:length]) >= frame:
            whole = len(block) - len(block) % frame
            rest, length = block[whole:], None if length is None else length - whole
            yield soundfile.read(io.BytesIO(block), dtype=dtype, format="RAW", endian="LITTLE", **layout)[0]


class Audio(NamedTuple):
    """`start` is the time in a broadcast WAV's header, as ISO text."""

    pcm: Pcm
    blocks: Iterator[Array]
    start: str | None = None


def is_wav(start: bytes) -> bool:
    return start.startswith((b"RIFF", b"RF64")) and start[8:12] == b"WAVE"


def open_wav(stream: IO[bytes]) -> Audio:
    import soundfile

    head = stream.read(HEADER_BYTES)
    cursor = io.BytesIO(head)
    try:
        with soundfile.SoundFile(cursor) as wav:
            data = cursor.tell()
    except soundfile.LibsndfileError as error:
        raise UndecodableError(f"its WAV header is damaged ({error.error_string.rstrip('.')})") from None
    sample_format = next((name for name, subtype in SAMPLE_FORMATS.items() if subtype == wav.subtype), None)
    if sample_format is None:
        raise UndecodableError(f"its audio is compressed as {wav.subtype_info}; convert it to PCM")
    pcm, length = Pcm(wav.samplerate, wav.channels, sample_format), int.from_bytes(head[data - 4 : data], "little")
    stated = _BROADCAST_TIME.search(head, 0, data)
    return Audio(
        pcm,
        pcm.blocks(stream, head[data:], length if 0 < length < _ENDLESS else None),
        (b"%s-%s-%sT%s:%s:%s" % stated.groups()).decode() if stated else None,
    )
