import bz2
import gzip
import io
import json
import lzma
import math
import resource
import struct
import subprocess
import tarfile
import tracemalloc
import zipfile
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import hearthflow as hf
from hearthflow.decoders.sound import PAPER_THRESHOLDS, SILENCE, SoundMeter
from hearthflow.errors import LogError, SettingError
from support import COMMAND, read, rows

RATE = 2000
NAME = "office_2024-01-31_18-30-00.wav"
START = "2024-01-31T18:30"
SENSORS = ["sound", "peaks_quiet", "peaks_medium", "peaks_loud"]
COUNTS = (35, 15, 5)


def tone(seconds, amplitude=0.5, rate=RATE):
    return amplitude * np.sin(2 * np.pi * 110 * np.arange(int(seconds * rate)) / rate)


def room(periods=2, floor=-73.0, rate=RATE):
    """Noise. Each period has 2 s that are 10 dB louder, 1 s at 18 dB and half a second at 30 dB: `COUNTS`."""
    louder = np.zeros(300)
    louder[40:60], louder[100:110], louder[200:205] = 10, 18, 30
    level = np.tile(louder, periods).repeat(rate // 10) + floor
    return np.random.default_rng(0).normal(size=len(level)) * 10 ** (level / 20)


def encoded(samples, subtype="PCM_16", format="WAV", rate=RATE):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def values(result, sensor="sound"):
    return [value for _, name, value in rows(result) if name == sensor]


def counts(readings):
    return [reading[2:] for reading in readings]


@pytest.fixture
def piped(monkeypatch):
    def pipe(data):
        stream = io.BytesIO(data)
        one_way = SimpleNamespace(readinto=stream.readinto, seekable=lambda: False)
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=one_way))
        return "-"

    return pipe


@pytest.mark.parametrize("rate", [2000, 11025, 48000])
@pytest.mark.parametrize("amplitude", [1, 0.001])
def test_the_level_is_the_rms_against_full_scale_whatever_the_offset(rate, amplitude):
    readings = SoundMeter(rate).push(tone(60, amplitude, rate) + 0.2)
    assert [reading.end for reading in readings] == [30, 60]
    assert readings[1].sound == pytest.approx(20 * math.log10(amplitude / math.sqrt(2)), abs=0.01)


@pytest.mark.parametrize(("dtype", "middle", "scale"), [("u1", 128, 2**7), ("<i2", 0, 2**15), (">i4", 0, 2**31)])
def test_integers_are_scaled_by_their_range(dtype, middle, scale):
    [reading] = SoundMeter(RATE).push((tone(30) * scale + middle).round().astype(dtype))
    assert reading.sound == pytest.approx(-9.03, abs=0.02)


def test_channels_add_as_power_so_that_opposite_phases_do_not_cancel():
    frames = np.c_[tone(30), -tone(30)]
    assert SoundMeter(RATE, 2).push(frames) == SoundMeter(RATE, 2).push(frames.ravel())
    assert SoundMeter(RATE, 2).push(frames)[0].sound == pytest.approx(-9.03, abs=0.01)


def test_the_papers_thresholds_count_levels_and_depend_on_the_gain():
    readings = SoundMeter(RATE, thresholds=PAPER_THRESHOLDS).push(room())
    assert counts(readings) == [COUNTS] * 2
    assert readings[0].sound == pytest.approx(-73 + (20 * 10 + 10 * 18 + 5 * 30) / 300, abs=0.1)
    assert counts(SoundMeter(RATE, thresholds=PAPER_THRESHOLDS).push(room(floor=-40))) == [(300, 300, 300)] * 2


@pytest.mark.parametrize("floor", [-100, -73, -45])
def test_calibrated_counts_are_the_same_at_any_gain(floor):
    assert counts(SoundMeter(RATE).push(room(4, floor))) == [COUNTS] * 4


def test_the_floor_outlasts_long_noise_and_then_follows_it():
    meter = SoundMeter(RATE)
    meter.push(room(120))
    with_a_fan = counts(meter.push(room(120, floor=-45)))
    assert with_a_fan[:100] == [(300, 300, 300)] * 100
    assert with_a_fan[-10:] == [COUNTS] * 10


def test_a_muted_microphone_teaches_no_floor():
    readings = SoundMeter(RATE).push(np.r_[np.zeros(300 * RATE), room()])
    assert readings[0][1:] == (SILENCE, 0, 0, 0)
    assert counts(readings[-2:]) == [COUNTS] * 2


@given(st.lists(st.integers(0, 100_000), max_size=12), st.sampled_from([1000, 1003, 1105]), st.integers(1, 3))
def test_chunks_restores_and_the_future_change_nothing(cuts, rate, channels):
    chance = np.random.default_rng(rate)
    audio = chance.normal(0.1, 0.01, (100_000, channels)) * chance.lognormal(size=1000).repeat(100)[:, None]
    whole, meter, readings = SoundMeter(rate, channels).push(audio), SoundMeter(rate, channels), []
    for chunk in np.split(audio, sorted([*cuts, 30 * rate - 1, 30 * rate])):
        readings += meter.push(chunk)
        assert readings == whole[: len(readings)]
        meter = SoundMeter.restore(meter.save())
    assert len(readings) == 3


def test_the_state_holds_no_samples():
    audio, meter = room(rate=48000)[: int(59.99 * 48000)], SoundMeter(48000)
    meter.push(audio)
    with np.load(io.BytesIO(meter.save())) as saved:
        arrays = [saved[name] for name in saved if name != "index"]
        assert b"pickle" not in saved["index"].tobytes()
    assert sum(array.size for array in arrays) == 2 + 299  # Two sums, and the open period's levels.
    assert not any(np.isin(array, audio).any() for array in arrays)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: SoundMeter(16), "sample rate"),
        (lambda: SoundMeter(RATE, 0), "one channel"),
        (lambda: SoundMeter(RATE, thresholds=(-50, -60, -67)), "three rising levels"),
        (lambda: SoundMeter(RATE).push(b"abcd"), "frombuffer"),
        (lambda: SoundMeter(RATE, 2).push(np.zeros(3)), "whole frames"),
        (lambda: SoundMeter(RATE).push(np.zeros((4, 2))), "whole frames"),
        (lambda: hf.Replay(sound_thresholds="papr"), "three rising levels"),
        (lambda: hf.Replay(sound_start="noon"), "not a time"),
        (lambda: hf.Replay(pcm_rate=16), "pcm_rate"),
        (lambda: hf.Replay(pcm_channels=2), "--pcm-rate"),
        (lambda: hf.Replay(pcm_rate=RATE, pcm_format="s16"), "s16le"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(SettingError, match=cause):
        mistake()


def test_a_recording_is_four_sensors_stamped_at_each_periods_end(write):
    result = read(write(encoded(room(3)[:-1], "FLOAT"), NAME))
    ends = "2024-01-31T18:30:30", "2024-01-31T18:31:00"
    assert [row[:2] for row in rows(result)] == [(end, sensor) for end in ends for sensor in SENSORS]
    assert [row[2] for row in rows(result)[1:4]] == list(COUNTS)
    assert [(e.kind, e.room) for e in result.events()][:4] == [("sound", "office"), *[("number", "office")] * 3]
    assert result.home.sensors.units[result.home.sensors.code("sound")] == "dBFS"


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])
def test_every_encoding_gives_the_level(write, monkeypatch, format, subtype):
    monkeypatch.setattr("hearthflow.decoders.audio.HEADER_BYTES", 1001)
    monkeypatch.setattr("hearthflow.decoders.audio.BLOCK_BYTES", 10_007)
    wav = encoded(np.c_[tone(60), tone(60), np.zeros(60 * RATE)], subtype, format)
    assert values(read(write(wav, NAME))) == pytest.approx([-9.03 + 10 * math.log10(2 / 3)] * 2, abs=0.1)


@pytest.mark.parametrize("stated", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_streaming_header_is_read_to_the_end(piped, stated):
    wav, length = encoded(tone(60)), struct.pack("<I", stated)
    assert len(values(read(piped(b"RIFF" + length + wav[8:40] + length + wav[44:]), sound_start=START))) == 2


def test_a_cut_file_gives_what_it_has_and_a_trailer_is_no_audio(write):
    assert len(values(read(write(encoded(tone(90))[:-1001], NAME)))) == 2
    trailer = b"LIST" + struct.pack("<I", 10 * RATE) + bytes(10 * RATE)
    assert len(values(read(write(encoded(tone(59)) + trailer, NAME)))) == 1


def test_a_period_with_a_sample_that_is_no_number_is_unavailable(write):
    audio = room(3)
    audio[[5, 40 * RATE]] = math.nan, math.inf
    assert values(read(write(encoded(audio, "FLOAT"), NAME)), "peaks_loud") == [None, None, 5]


@pytest.mark.parametrize(("name", "subtype"), [("s24le", "PCM_24"), ("f32le", "FLOAT"), ("u8", "PCM_U8")])
def test_raw_pcm_is_read_as_its_wav_is(write, piped, name, subtype):
    audio = np.c_[room(floor=-45), room(floor=-48)]
    raw, expected = encoded(audio, subtype, "RAW"), rows(read(write(encoded(audio, subtype), NAME)))
    for log in write(raw, "office.pcm"), write(gzip.compress(raw), "office.raw.gz"), piped(raw):
        assert rows(read(log, pcm_rate=RATE, pcm_format=name, pcm_channels=2, sound_start=START)) == expected


def test_piped_pcm_merges_with_a_table_on_the_command_line(write):
    table = write("time,co2\n2024-01-31 18:30:40,600\n2024-01-31 18:32:00,610\n", "lab.csv")
    options = ["--pcm-rate", str(RATE), "--sound-start", START, "--room", "lab", "--sound-thresholds", "-67,-60,-50"]
    command = [*COMMAND, "replay", "-", table, *options, "--pipeline", "clean", "--out", "-"]
    done = subprocess.run(command, input=encoded(room(), format="RAW"), capture_output=True, check=True)
    lines = [line.split(",") for line in done.stdout.decode().splitlines()[1:]]
    assert [line[1] for line in lines] == [*SENSORS, "co2", "sound", "co2"]
    assert [int(line[2]) for line in lines[1:4]] == list(COUNTS)


def test_piped_text_stays_text_beside_pcm(write, piped):
    pcm = write(encoded(tone(30), format="RAW"), "lab_20240131T1830.pcm")
    result = read(piped(b"time,co2\n2024-01-31 18:30:40,600\n2024-01-31 18:32:00,610\n"), pcm, pcm_rate=RATE)
    assert [row[1] for row in rows(result)] == [*SENSORS, "co2", "co2"]


def test_inspect_describes_a_recording_and_doubts_no_kind(write):
    command = [*COMMAND, "inspect", write(encoded(room(4)), NAME), "--sound-thresholds", "paper"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "WAV sound" in shown
    assert "4 sensors" in shown
    assert "Kinds to check" not in shown


@pytest.mark.parametrize(
    ("name", "place", "end"),
    [
        ("office_2_20240131_183005.WAV", "office_2", "2024-01-31T18:30:35"),
        ("2024-01-31 18.30 living room.wav", "living room", "2024-01-31T18:30:30"),
        ("hall/2024-01-31T18-30-00Z.wav", "hall", "2024-01-31T18:30:30+00:00"),
        ("hall-20240131T183000+0100.wav", "hall", "2024-01-31T18:30:30+01:00"),
    ],
)
def test_the_name_gives_room_and_time(write, name, place, end):
    event = next(read(write(encoded(tone(30)), name)).events())
    assert (event.room, event.time.isoformat()) == (place, end)


def test_the_option_comes_before_the_name_and_that_before_the_broadcast_header(write):
    wav = encoded(tone(30))
    bext = b"bext" + struct.pack("<I", 602) + (bytes(320) + b"2023:05:0607-08-09").ljust(602, b"\0")
    wav = b"RIFF" + struct.pack("<I", len(wav) + len(bext) - 8) + wav[8:12] + bext + wav[12:]
    assert rows(read(write(wav, "office.wav")))[0][0] == "2023-05-06T07:08:39"
    assert rows(read(write(wav, NAME)))[0][0] == "2024-01-31T18:30:30"
    assert rows(read(write(wav, NAME), sound_start="2025-01-01"))[0][0] == "2025-01-01T00:00:30"


def test_audio_runs_straight_through_a_clock_change(write):
    result = read(write(encoded(tone(90)), "hall_2024-03-31_01-59-00.wav"), tz="Europe/Berlin")
    assert [row[0][11:] for row in rows(result)[::4]] == ["01:59:30+01:00", "03:00:00+02:00", "03:00:30+02:00"]


def test_a_rooms_floor_passes_to_its_next_file_only(write):
    loud = encoded(room(1, floor=-45))
    write(encoded(room(2)), "sound/hall_2024-01-31_18-30.wav")
    write(loud, "sound/hall_2024-01-31_18-31.wav")
    write(loud, "sound/hall_2024-02-05_18-31.wav")
    result = read(write(loud, "sound/lab_2024-01-31_18-31.wav").parent)
    assert values(result, "hall/peaks_loud") == [5, 5, 300, 5]
    assert values(result, "lab/peaks_loud") == [5]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (encoded(tone(30)), "office_2024-01-31.wav", "Cannot tell when.*--sound-start"),
        (encoded(tone(30)), "office_2024-13-31_18-30.wav", "cannot have begun at 2024-13-31.*--sound-start"),
        (encoded(tone(29)), NAME, "less than the 30 seconds"),
        (encoded(tone(30))[:30], NAME, "header is damaged"),
        (encoded(tone(30), "IMA_ADPCM"), NAME, "compressed as IMA ADPCM"),
        (encoded(tone(30), rate=100), NAME, "sample rate"),
        (gzip.compress(encoded(room()))[:-9], NAME, "Cannot read"),
        (bytes(1000), "office.pcm", "--pcm-rate"),
        (bytes(1000), "office.raw", "--pcm-rate"),
        (b"", NAME, "is empty"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(write, content, name, cause):
    with pytest.raises(hf.HearthflowError, match=cause) as caught:
        read(write(content, name))
    assert name in str(caught.value)


def test_one_start_is_refused_for_two_recordings_of_a_room(write):
    files = [write(encoded(tone(30)), name) for name in ("a.wav", "b.wav")]
    assert len(rows(read(*files, sound_start=START))) == 8
    with pytest.raises(SettingError, match=r"b\.wav over .*a\.wav"):
        read(*files, sound_start=START, room="lab")


def test_memory_does_not_grow_with_the_recording(write):
    def peak(periods):
        path = write(encoded(tone(30), rate=RATE)[:40] + bytes(4) + bytes(60 * RATE * periods), NAME)
        tracemalloc.start()
        found = len(values(read(path)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found == periods
        return most

    peak(1)
    assert peak(400) < peak(40) + 1_000_000


def zipped(data, name=NAME):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return file.getvalue()


@contextmanager
def no_file_as_large_as(audio, folder):
    """The system itself refuses the write, so this holds for temporary files of any kind."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(audio) // 8, before[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            (folder / "copy").write_bytes(audio)
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "zip in gzip": lambda wav: gzip.compress(zipped(wav)),
    "zip in tar.gz": lambda wav: gzip.compress(tarred({"inner.zip": zipped(wav)})),
    "gzip called a table, in tar.gz": lambda wav: gzip.compress(tarred({"office.csv": gzip.compress(wav)})),
    "zip called a table, in tar.gz": lambda wav: gzip.compress(tarred({"notes.xlsx": zipped(wav)})),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_audio_never_reaches_the_disk(write, piped, tmp_path, packing):
    wav = encoded(room(), "FLOAT")
    path, expected = write(PACKINGS[packing](wav), "packed"), rows(read(write(wav, NAME)))
    with no_file_as_large_as(wav, tmp_path):
        assert rows(read(path, sound_start=START)) == expected
        assert rows(read(piped(path.read_bytes()), sound_start=START)) == expected


def test_audio_is_read_from_a_tar_file_and_skipped_where_it_would_be_copied(write, piped, tmp_path):
    wav, table = encoded(room(), "FLOAT"), b"time,co2\n2024-01-31 18:30:40,600\n2024-01-31 18:32:00,610\n"
    mixed = tarred({NAME: wav, "unnamed": wav, "a.pcm.gz": gzip.compress(wav), "office.csv": table})
    plain, packed = write(tarred({NAME: wav}), "plain.tar"), write(gzip.compress(mixed), "mixed.tar.gz")
    expected = rows(read(write(wav, NAME))), rows(read(write(table, "office.csv")))
    with no_file_as_large_as(wav, tmp_path):
        assert rows(read(plain)) == expected[0]
        for result in read(packed), read(piped(mixed)):
            assert rows(result) == expected[1]
            assert json.dumps(result.summary.notes).count("would copy it to disk") == 3
        with pytest.raises(LogError, match="Unpack the archive first"):
            read(piped(plain.read_bytes()))
