"""Settings, from Python or TOML, checked against a class's annotations with errors that name the key."""

import inspect
import tomllib
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from hearthflow.engine.times import parse_duration
from hearthflow.errors import SettingError, suggest

_NEVER = "never"  # TOML has no None.


def _no_switch(given: Any) -> Any:
    # pydantic would take true for a second. "never" gets here only where it is not allowed.
    return parse_duration(str(given).lower()) if isinstance(given, bool | str) else given


PositiveDuration = Annotated[timedelta, Field(gt=timedelta(0), le=timedelta(days=36_500)), BeforeValidator(_no_switch)]
DurationOrNever = Annotated[PositiveDuration | None, BeforeValidator(lambda given: None if given == _NEVER else given)]
ONE_OR_MANY = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[str], ONE_OR_MANY]


@cache
def model_of(owner: type) -> type[BaseModel]:
    """A pydantic model with a field for each public annotation of the class."""
    fields: dict[str, Any] = {
        name: (_with_durations(hint | None if getattr(owner, name, ...) is None else hint), getattr(owner, name, ...))
        for name, hint in hints_of(owner).items()
        if not name.startswith("_") and not is_class_variable(hint)
    }
    config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, validate_default=True, protected_namespaces=())
    return create_model(owner.__name__, __config__=config, **fields)


@cache
def hints_of(owner: type) -> dict[str, Any]:
    """The annotations of a class and its bases. One that names something imported only for checkers is Any."""
    hints: dict[str, Any] = {}
    for base in reversed(owner.__mro__):
        for name, annotation in inspect.get_annotations(base).items():
            alone = type("alone", (), {"__annotations__": {name: annotation}, "__module__": base.__module__})
            try:
                hints |= get_type_hints(alone, include_extras=True)
            except NameError:
                hints[name] = ClassVar if "ClassVar" in str(annotation) else Any
    return hints


def validated(owner: type, given: Mapping[str, Any], label: str) -> dict[str, Any]:
    """The owner's parameters, converted to their types, with defaults filled in."""
    model = model_of(owner)
    try:
        return dict(model.model_validate(given))
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the spelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        is_operators = problems[0]["type"] == "missing" and hasattr(owner, "setup")
        state_hint = " If it is state, give it a default or a leading underscore." * is_operators
        raise SettingError(f"{label}: {_describe(problems[0], model)}{state_hint}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SettingError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def is_class_variable(hint: Any) -> bool:
    return hint is ClassVar or get_origin(hint) is ClassVar


def _describe(problem: Mapping[str, Any], model: type[BaseModel]) -> str:
    key, given = str(problem["loc"][0]), problem["input"]
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown key {key!r}. {suggest(key, model.model_fields)}"
        case "missing":
            return f"the key {key!r} is required."
        case "literal_error" if choices := _words_in(model.model_fields[key].annotation):
            return f"{key} cannot be {given!r}. {suggest(str(given), choices)}"
        case "list_type" if isinstance(given, dict):
            return f"{key} must be a list; in TOML, write [[{key}]]."
        case "value_error":
            return f"{key}: {problem['ctx']['error']}."
    return f"{key} cannot be {given!r}. {problem['msg']}."


def _words_in(hint: Any) -> list[str]:
    return [hint] if isinstance(hint, str) else [word for part in get_args(hint) for word in _words_in(part)]


def _mentions_duration(hint: Any) -> bool:
    return hint is timedelta or any(map(_mentions_duration, get_args(hint)))


def _with_durations(hint: Any) -> Any:
    return Annotated[hint, BeforeValidator(_read_durations)] if _mentions_duration(hint) else hint


def _read_durations(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_read_durations(item) for item in value]
    if isinstance(value, dict):
        return {key: _read_durations(item) for key, item in value.items()}
    return parse_duration(value) if isinstance(value, str) and value != _NEVER else value
