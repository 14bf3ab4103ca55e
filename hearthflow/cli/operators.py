"""`hearthflow operators`."""

import inspect
import json
import re
import types
import typing
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import date, time, timedelta
from enum import Enum
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from hearthflow.cli.display import printable
from hearthflow.errors import SettingError, explain, suggest

_INSTALLED = "installed"
_TYPE_NAMES = {bool: "true or false", int: "integer", float: "number", str: "text", timedelta: "duration", Any: "any"}
_MOST_CHOICES = 16
_SELECTION = (
    "`sensors` (names, or patterns with * and ?), `kinds` and `rooms` choose the sensors that it acts on.\n"
    "The messages of all others pass through."
)


@dataclass
class _Parameter:
    name: str
    type: str
    required: bool
    default: Any


@dataclass
class _Entry:
    name: str
    group: str
    summary: str = ""
    description: str = ""
    parameters: list[_Parameter] = field(default_factory=list)
    error: str | None = None


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
def operators(name: str | None, as_json: bool) -> None:
    """List the operators and their parameters, or explain one.

    \b
    Examples:
      hearthflow operators
      hearthflow operators resample
    """
    entries = sorted(_entries(), key=lambda entry: (entry.group == _INSTALLED, entry.group, entry.name))
    if name is None:
        text = json.dumps({"operators": [*map(asdict, entries)]}) if as_json else "\n".join(_listing(entries))
    else:
        entry = _named(name, entries)
        text = json.dumps(asdict(entry)) if as_json else _page(entry)
    click.echo(printable(text))


def _entries() -> Iterator[_Entry]:
    from importlib.metadata import entry_points

    from hearthflow.operators import OPERATORS
    from hearthflow.pipelines import ENTRY_POINTS, PIPELINES

    for name, operator in OPERATORS.items():
        yield _described(name, operator.__module__.split(".")[2], operator)
    for point in entry_points(group=ENTRY_POINTS):
        if point.name in OPERATORS or point.name in PIPELINES:
            yield _Entry(point.name, _INSTALLED, error=f"{point.value} is hidden by the built-in of this name.")
            continue
        try:
            yield _described(point.name, _INSTALLED, point.load())
        except (Exception, SystemExit) as error:
            yield _Entry(point.name, _INSTALLED, error=f"Cannot load {point.value}: {explain(error)}")


def _described(name: str, group: str, operator: Any) -> _Entry:
    from hearthflow.engine.operator import Operator
    from hearthflow.engine.parameters import model_of
    from hearthflow.engine.pipeline import Part
    from hearthflow.operators import Selective

    if not (callable(operator) or isinstance(operator, Part)):
        raise TypeError(f"it is a {type(operator).__name__}, not an operator or a pipeline")
    description = inspect.cleandoc(operator.__doc__ or "")
    entry = _Entry(name, group, description.partition("\n")[0], description)
    if not (isinstance(operator, type) and issubclass(operator, Operator)):
        return entry
    owner: type = operator
    for key, own in model_of(owner).model_fields.items():
        default = None if own.is_required() else _plain(own.get_default(call_default_factory=True))
        entry.parameters.append(_Parameter(key, _type_name(own.annotation), own.is_required(), default))
    entry.parameters.sort(key=lambda parameter: (not parameter.required, parameter.name in vars(Selective)))
    # A base class explains the parameters that it brings, in list items that start with their names.
    for base in operator.__mro__[1:]:
        for item, key in re.findall(r"^(- `(\w+)`.*(?:\n  .*)*)", inspect.cleandoc(base.__doc__ or ""), re.MULTILINE):
            if f"- `{key}`" not in entry.description:
                text, arrows, example = entry.description.partition("\n\n>>>")
                entry.description = f"{text}\n{item}{arrows}{example}"
    if issubclass(operator, Selective):
        entry.description += f"\n\n{_SELECTION}"
    return entry


def _named(name: str, entries: list[_Entry]) -> _Entry:
    from pydantic.alias_generators import to_snake

    entry = next((entry for entry in entries if entry.name in (name, to_snake(name))), None)
    if entry is None:
        hint = suggest(name, (entry.name for entry in entries), "`hearthflow operators` lists them.")
        raise SettingError(f"Unknown operator {name!r}. {hint}")
    if entry.error:
        raise SettingError(entry.error)
    return entry


def _listing(entries: list[_Entry]) -> Iterator[str]:
    for group, members in groupby(entries, lambda entry: entry.group):
        yield group.upper()
        for entry in members:
            yield f"  {entry.name}: {entry.error or entry.summary}"
            for own in entry.parameters:
                default = "required" if own.required else "optional" if own.default is None else _toml(own.default)
                yield f"      {own.name:<12} {default:<16} {own.type}"
        yield ""
    yield "`hearthflow operators NAME` explains one."


def _page(entry: _Entry) -> str:
    """The description, and a table to copy into a pipeline's file."""
    lines = [entry.description, "", "[[operator]]", f"use = {_toml(entry.name)}"]
    for own in entry.parameters:
        setting = f"# {own.name} =" if own.default is None else f"{own.name} = {_toml(own.default)}"
        lines.append(f"{setting:<32} # {own.type}{', required' * own.required}")
    return "\n".join(lines)


def _type_name(hint: Any) -> str:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return _type_name(parts[0])
    if origin is typing.Literal:
        choices = [*map(_toml, parts)]
        return " | ".join(choices if len(choices) <= _MOST_CHOICES else [*choices[:3], "..."])
    if origin in (typing.Union, types.UnionType):
        return " or ".join(_type_name(part) for part in parts if part is not type(None))
    if origin in (list, tuple, set, dict) and parts:
        return f"table of {_type_name(parts[1])}" if origin is dict else f"list of {_type_name(parts[0])}"
    return _TYPE_NAMES.get(hint) or str(getattr(hint, "__name__", hint))


def _plain(value: Any) -> Any:
    """A default as it would be written in a pipeline's file; None if it cannot be."""
    if isinstance(value, timedelta):
        units = {"d": timedelta(days=1), "h": timedelta(hours=1), "m": timedelta(minutes=1), "s": timedelta(seconds=1)}
        whole = (f"{value // unit}{name}" for name, unit in units.items() if value and not value % unit)
        return next(whole, f"{value.total_seconds():g}s")
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, float) and not -float("inf") < value < float("inf"):
        return str(value)
    return value if isinstance(value, str | int | float) else None


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(", ", " = "))
