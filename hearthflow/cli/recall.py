"""The options that a state folder was last run with. Leaving one out must not change what it learns or archives."""

import json
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

import click
from pydantic import TypeAdapter

from hearthflow.cli.display import printable
from hearthflow.cli.options import READING, typed
from hearthflow.errors import StateError
from hearthflow.live.folder import replacing
from hearthflow.operators import OPERATORS
from hearthflow.pipelines import PIPELINES
from hearthflow.predictors.names import MODELS

_FILE = "options.json"
_WITH_FILES = "pipeline", "model", "mqtt_map"
_OF_FILES = "lateness", *READING  # They would misread another file.
OF_A_RUN = *_WITH_FILES, "tz", "label", *_OF_FILES


class Recall:
    """Fills in those of the `settings` that are among the `names` and were not typed."""

    def __init__(self, folder: Path, settings: dict[str, Any], names: Collection[str]) -> None:
        self._path = folder / _FILE
        given = {name: own for name, own in typed(settings).items() if name in (*names, "tz")}
        given |= {name: _from_anywhere(given[name]) for name in _WITH_FILES if name in given}
        kept, stale = self._read(), ["model"] * ("pipeline" in given)
        if "feeds" in settings:
            files = (feed for feed in settings["feeds"] if "://" not in feed)
            given["files"] = [own if own == "-" else str(Path(own).expanduser().resolve()) for own in files]
            stale += _OF_FILES if set(given["files"]).isdisjoint(kept.get("files", ())) else ()
        kept = {name: own for name, own in kept.items() if name not in (*stale, *given)}
        self._options = kept | given
        if recalled := {name: own for name, own in kept.items() if name in names and own}:
            settings |= recalled
            click.echo(printable(f"As in the last run: {_as_typed(recalled)}"), err=True)

    def keep(self) -> None:
        """Call it once the run has been accepted."""
        text = json.dumps(self._options, indent=2)
        if json.loads(text) != self._read():
            with replacing(self._path, self._path.parent) as file:
                file.write(text.encode())

    def _read(self) -> dict[str, str | list[str]]:
        try:
            text = self._path.read_bytes() if self._path.is_file() else b"{}"
            return TypeAdapter(dict[str, str | list[str]]).validate_python(json.loads(text))
        except ValueError:
            raise StateError(f"{self._path} is damaged. Delete it, and give all options again.") from None


def _from_anywhere(spec: str) -> str:
    """A file's path is made absolute. A name or settings may follow it after a colon."""
    head, colon, rest = spec.partition(":")
    is_a_name = head in (*PIPELINES, *OPERATORS, *MODELS) or not Path(head).expanduser().is_file()
    return spec if is_a_name else f"{Path(head).expanduser().absolute()}{colon}{rest}"


def _as_typed(options: dict[str, str | list[str]]) -> str:
    values = {f"--{name.replace('_', '-')}": [own] if isinstance(own, str) else own for name, own in options.items()}
    return shlex.join(word for flag, own in values.items() for value in own for word in (flag, value))
