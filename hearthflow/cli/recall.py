"""The options that a state folder was last run with. Leaving one out must not change what it learns or archives."""

import json
import shlex
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from hearthflow.cli.display import printable
from hearthflow.cli.options import READING, typed
from hearthflow.errors import StateError
from hearthflow.live.folder import replacing
from hearthflow.operators import OPERATORS
from hearthflow.pipelines import PIPELINES
from hearthflow.predictors.names import MODELS

_FILE = "options.json"
_WITH_FILES = "pipeline", "model", "mqtt_map"
_OF_A_FEED = "lateness", *READING  # They would misread another file, so each file has its own.
OF_A_REPLAY = "pipeline", "model", *READING
OF_A_RUN = *_WITH_FILES, "tz", "label", *_OF_A_FEED

Options = dict[str, str | list[str]]


class _Kept(BaseModel, extra="forbid"):
    options: Options = {}
    by_file: dict[str, Options] = {}


class Recall:
    """Fills in those of the `settings` that are among the `names` and were not typed. `logs` are what is to be read."""

    def __init__(
        self, folder: Path, settings: dict[str, Any], names: Collection[str], logs: Iterable[str] = ()
    ) -> None:
        self._path = folder / _FILE
        if "label" in settings:
            settings["label"] = [*filter(None, settings["label"])]
        given = {name: own for name, own in typed(settings).items() if name in OF_A_RUN}
        given |= {name: _from_anywhere(given[name]) for name in _WITH_FILES if name in given}
        files = [own if own == "-" else str(Path(own).expanduser().resolve()) for own in logs if "://" not in own]
        kept = self._read()
        last = kept.options | next(filter(None, map(kept.by_file.get, files)), {})
        if "pipeline" in given:
            last.pop("model", None)
        of_files = {name: own for name, own in (last | given).items() if name in _OF_A_FEED}
        self._kept = _Kept(
            options={name: own for name, own in (last | given).items() if name not in _OF_A_FEED},
            by_file=kept.by_file | dict.fromkeys(files if of_files else (), of_files),
        )
        if recalled := {name: own for name, own in last.items() if name in names and own and name not in given}:
            settings |= recalled
            click.echo(printable(f"As in the last run: {_as_typed(recalled)}"), err=True)

    def keep(self) -> None:
        """Call it once the run has been accepted."""
        if self._kept != self._read():
            with replacing(self._path, self._path.parent) as file:
                file.write(json.dumps(self._kept.model_dump(), indent=2).encode())

    def _read(self) -> _Kept:
        try:
            return _Kept.model_validate(json.loads(self._path.read_bytes())) if self._path.is_file() else _Kept()
        except ValueError:
            raise StateError(f"{self._path} is damaged. Delete it, and give all options again.") from None


def _from_anywhere(spec: str) -> str:
    """A file's path is made absolute. A name or settings may follow it after a colon."""
    head, colon, rest = spec.partition(":")
    is_a_name = head in (*PIPELINES, *OPERATORS, *MODELS) or not Path(head).expanduser().is_file()
    return spec if is_a_name else f"{Path(head).expanduser().absolute()}{colon}{rest}"


def _as_typed(options: Options) -> str:
    values = {f"--{name.replace('_', '-')}": [own] if isinstance(own, str) else own for name, own in options.items()}
    return shlex.join(word for flag, own in values.items() for value in own for word in (flag, value))
