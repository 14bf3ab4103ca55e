"""Fetches a data set's files, and keeps them only if every checksum is right."""

import hashlib
import os
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from hearthflow.datasets.catalogue import Dataset, Download, find
from hearthflow.datasets.paths import as_path
from hearthflow.errors import DownloadError, OutputError, SettingError

TIMEOUT_SECONDS = 30


def download(
    dataset: str | Dataset, folder: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> list[Path]:
    """The set's files, in `folder` or else in one of its name. Those that are there and right are not fetched again.

    One that is there and differs is an error, unless `overwrite` allows replacing it.
    """
    from hearthflow.replay.sinks import whole_or_not_at_all, writing_to

    dataset = dataset if isinstance(dataset, Dataset) else find(str(dataset))
    if not dataset.files:
        raise SettingError(f"hearthflow does not download {dataset.name} ({dataset.terms}). Get it from {dataset.page}")
    target = as_path("folder", dataset.name if folder is None else folder)
    with writing_to(str(target)), ExitStack() as partials:
        wanted = [file for file in dataset.files if not _has_checksum(target / file.name, file.sha256)]
        if not overwrite and (other := next((file for file in wanted if (target / file.name).exists()), None)):
            raise OutputError(
                f"{target / other.name} exists and differs from the published file. "
                "Choose another folder, or give --overwrite."
            )
        target.mkdir(parents=True, exist_ok=True)
        for file in wanted:
            partial = partials.enter_context(whole_or_not_at_all(target / file.name, []))
            _fetch(f"{dataset.address}/{file.name}", file, partial)
    return [target / file.name for file in dataset.files]


def _has_checksum(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _fetch(address: str, file: Download, out: IO[bytes]) -> None:
    digest, size = hashlib.sha256(), 0
    with closing(_chunks(address)) as chunks:
        for chunk in chunks:
            if (size := size + len(chunk)) > file.size:
                raise _failed(address, f"it is longer than the published {file.size:,} bytes")
            digest.update(chunk)
            out.write(chunk)
    if size < file.size:
        raise _failed(address, f"it ended after {size:,} of {file.size:,} bytes")
    if digest.hexdigest() != file.sha256:
        raise _failed(address, f"its SHA-256 checksum is {digest.hexdigest()} and should be {file.sha256}")


def _chunks(address: str) -> Generator[bytes]:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import urlopen

    try:
        with urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            yield from iter(lambda: response.read(1 << 16), b"")
    except HTTPError as error:
        error.close()
        raise _failed(address, f"the server answered {error.code} {error.reason}") from None
    except (OSError, HTTPException) as error:
        raise _failed(address, f"the connection failed ({getattr(error, 'reason', error)})") from error


def _failed(address: str, cause: str) -> DownloadError:
    return DownloadError(f"Cannot download {address}: {cause}. No file was written.")
