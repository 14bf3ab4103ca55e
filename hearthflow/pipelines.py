"""Pipelines from names, TOML files and Python files."""

import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from hearthflow import operators as op
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import read_toml, validated
from hearthflow.engine.pipeline import Branch, Part, Pipeline
from hearthflow.errors import SettingError, explain, suggest

ENTRY_POINTS = "hearthflow.operators"


def clean() -> Pipeline:
    return Pipeline(op.Normalise(), op.DropRepeats())


def lights_online(**settings: Any) -> Pipeline:
    return Pipeline(op.HomeFeatures(), op.OnlineLights(**settings))


def auto() -> Pipeline:
    return Pipeline(Branch(op.Lights(), op.Occupancy()))


PIPELINES = {"clean": clean, "lights-online": lights_online, "auto": auto}


def load_pipeline(source: str | Path) -> Part:
    """A pipeline from its name, a TOML file, or `file.py:name`. An operator's settings may follow after a colon.

    >>> load_pipeline("clean")
    Pipeline(Normalise(words={}), DropRepeats())
    >>> load_pipeline("resample:kinds=[co2,sound],how=max").kinds
    ['co2', 'sound']
    """
    return Loader().load(str(source))


def split_settings(spec: str) -> tuple[str, dict[str, Any]]:
    """The parts of `NAME:KEY=VALUE,KEY=VALUE`, unless that is the name of a file."""
    is_a_file = os.path.isfile(spec)  # noqa: PTH113 (pathlib's fails on a name that is too long)
    name, *pairs = [spec] if is_a_file else re.split(r"[:,]\s*([a-z_][\w-]*)\s*=", spec)
    settings = zip(pairs[::2], pairs[1::2], strict=True)
    return name, {key.replace("-", "_"): _value(text.strip()) for key, text in settings}


def _value(text: str) -> str | list[str] | None:
    if text.startswith("[") and text.endswith("]"):
        return [item.strip() for item in text[1:-1].split(",") if item.strip()]
    return None if text.lower() == "none" else text


class _TomlFile:
    operator: list[dict[str, Any]]


class _BranchTable:
    branches: list[list[dict[str, Any]]]


class Loader:
    """Builds pipelines, and remembers the `files` that they came from."""

    def __init__(self) -> None:
        self.files: list[Path] = []
        self._modules: dict[Path, ModuleType] = {}

    def load(self, source: str) -> Part:
        name, settings = split_settings(source)
        if not name.lower().endswith(".toml"):
            return self._make(name, settings, Path())
        if settings:
            raise SettingError(f"{name} takes no settings after its name. Write them in the file.")
        path = Path(source).expanduser()
        self.files.append(path)
        return self._chain(validated(_TomlFile, read_toml(path), source)["operator"], path.parent, f"{path}, operator")

    def _chain(self, tables: list[dict[str, Any]], folder: Path, label: str) -> Pipeline:
        parts = []
        for number, table in enumerate(tables, 1):
            try:
                parts.append(self._from_table(dict(table), folder))
            except SettingError as error:
                raise SettingError(f"{label} {number}: {error}") from error
        return Pipeline(*parts)

    def _from_table(self, table: dict[str, Any], folder: Path) -> Part:
        use = table.pop("use", None)
        if not isinstance(use, str):
            misspelt = [f"unknown key {key!r}. {hint}" for key in table if (hint := suggest(key, ["use"], ""))]
            raise SettingError(misspelt[0] if misspelt else "the key 'use' must name an operator.")
        if use != "branch":
            return self._make(use, table, folder)
        branches = validated(_BranchTable, table, "branch")["branches"]
        return Branch(*(self._chain(own, folder, f"branch {n}, operator") for n, own in enumerate(branches, 1)))

    def _make(self, name: str, parameters: dict[str, Any], folder: Path) -> Part:
        found = self._from_file(name, folder) if ".py:" in name or name.endswith(".py") else _by_name(name)
        if parameters and (isinstance(found, Part) or name in PIPELINES):
            raise SettingError(f"{name} takes no parameters, but has the key {next(iter(parameters))!r}.")
        part = _run_users_code(lambda: found(**parameters), f"Cannot make {name}") if callable(found) else found
        if not isinstance(part, Part):
            raise SettingError(f"{name} is not a pipeline or an operator, but a {type(part).__name__}.")
        return part

    def _from_file(self, source: str, folder: Path) -> Any:
        file, _, name = source.rpartition(":") if ".py:" in source else (source, "", "")
        path = (folder / Path(file).expanduser()).resolve()
        if not path.is_file():
            raise SettingError(f"There is no file {path}.")
        if path not in self._modules:
            self.files.append(path)
            self._modules[path] = _run_users_code(lambda: _import(path), f"Cannot load {file}")
        names = vars(self._modules[path])
        if name not in names:
            usable = [key for key, value in names.items() if _is_usable(value, self._modules[path])]
            problem = f"{file} has no {name!r}." if name else f"Name what to use, as in {file}:NAME."
            raise SettingError(f"{problem} {suggest(name, usable)}")
        return names[name]


def _by_name(name: str) -> Any:
    if found := PIPELINES.get(name) or op.OPERATORS.get(name):
        return found
    installed = entry_points(group=ENTRY_POINTS)
    if name in installed.names:
        return _run_users_code(installed[name].load, f"Cannot load the installed operator {name}")
    known = [*PIPELINES, *op.OPERATORS, *installed.names]
    forms = "Write settings as in resample:every=1h,how=max, and a class of your own as mine.py:Idle."
    hint = forms if re.search("[:=]", name) else suggest(name, known)
    raise SettingError(f"Unknown pipeline or operator {name!r}. {hint}")


def _is_usable(value: object, module: ModuleType) -> bool:
    own = getattr(value, "__module__", None) == module.__name__
    return isinstance(value, Part) or (
        own and callable(value) and (not isinstance(value, type) or issubclass(value, Operator))
    )


def _import(path: Path) -> ModuleType:
    # Named by its path, so that it shadows no library and saved state finds its classes again.
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # It may import its neighbours, as a script can.
        sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module


def _run_users_code(action: Callable[[], Any], failure: str) -> Any:
    try:
        return action()
    except SettingError as error:
        raise SettingError(explain(error)) from error
    except Exception as error:
        raise SettingError(f"{failure}: {explain(error)}") from error
