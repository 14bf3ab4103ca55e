"""The base class of every operator, ours and users'."""

import copy
import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any, Self, TypeVar

from hearthflow.engine.batch import BATCH_ROWS, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.event import Event
from hearthflow.engine.parameters import hints_of, is_class_variable, model_of, validated

Some = TypeVar("Some", bound="Operator")
_RETURNS_NOTHING = "{} must not return or yield; it emits with ctx.emit or ctx.forward"


class Operator:
    """A step of a pipeline.

    Annotated class attributes are its parameters. Whatever else it keeps on `self` is its state, which the
    engine saves and restores. Write `on_event`, or `on_batch` for speed. Only what it emits goes on.

    >>> from hearthflow.testing import feed
    >>> class Count(Operator):
    ...     step: int = 1
    ...     total = 0
    ...
    ...     def on_event(self, event, ctx):
    ...         self.total += self.step
    ...         ctx.emit("count", self.total)
    >>> feed(Count(step=2), [("10:00", "door", "open"), ("10:01", "door", "closed")])
    [('10:00:00', 'count', 2.0), ('10:01:00', 'count', 4.0)]
    """

    def __new__(cls, /, *_: Any, **__: Any) -> Self:
        # A class-level `seen = {}` would be shared by every instance, and never saved.
        operator = super().__new__(cls)
        vars(operator).update(copy.deepcopy(_class_level_state(cls)))
        return operator

    def __init__(self, /, **parameters: Any) -> None:
        vars(self).update(validated(type(self), parameters, type(self).__name__))

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in parameters_of(self).items())
        return f"{type(self).__name__}({listed})"

    def setup(self) -> None:
        """Make the initial state. It is called at the start of each run, on that run's copy."""

    def on_event(self, event: Event, ctx: Context) -> None:
        """Handle one event."""
        raise NotImplementedError("an operator needs an on_event or an on_batch method")

    def on_timer(self, key: str, ctx: Context) -> None:
        """Handle a timer. It fires before any event of the same or a later time."""
        raise NotImplementedError("an operator that sets timers needs an on_timer method")

    def on_finish(self, ctx: Context) -> Batch | None:
        """Emit, or return, what is still open at the end of a finished log. Pending timers do not fire."""
        return None

    def end_notes(self, ctx: Context) -> list[str]:
        """What the user should be told of the run, as sentences that follow "In operator 1 (Name), "."""
        return []

    def on_batch(self, batch: Batch, ctx: Context) -> Batch | Iterator[Batch]:
        """Handle many events at once; the batch is empty when only the clock has moved.

        Return the output, in time order, or yield it in pieces if it can be much larger than the input.
        """
        return self._event_by_event(batch, ctx)

    def _event_by_event(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        until, timers, on_event = ctx.clock, ctx.timers, self.on_event
        for event in ctx.home.events(batch):
            time = event[0]
            if timers.next_due <= time:
                yield from self._fire_timers(time, ctx)
            ctx.clock = time
            ctx.event = event
            if on_event(event, ctx) is not None:
                raise TypeError(_RETURNS_NOTHING.format("on_event"))
        yield from self._fire_timers(until, ctx)
        ctx.clock = until
        yield ctx.drain()

    def _fire_timers(self, until: int, ctx: Context) -> Iterator[Batch]:
        ctx.event = None
        while ctx.timers.next_due <= until:
            key, ctx.clock = ctx.timers.pop()
            ctx.timer = key
            if self.on_timer(key, ctx) is not None:  # type: ignore[func-returns-value]
                raise TypeError(_RETURNS_NOTHING.format("on_timer"))
            ctx.timer = None
            if ctx.rows_emitted >= BATCH_ROWS:
                yield ctx.drain()


def parameters_of(operator: Operator) -> dict[str, Any]:
    owner: type = type(operator)
    return {name: getattr(operator, name, None) for name in model_of(owner).model_fields}


def attributes_of(operator: Operator) -> dict[str, Any]:
    slots = (name for base in type(operator).__mro__ for name in getattr(base, "__slots__", ()))
    return vars(operator) | {name: getattr(operator, name) for name in slots if hasattr(operator, name)}


def set_attributes(operator: Operator, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        object.__setattr__(operator, name, value)  # Also in slots and frozen dataclasses.


def started(operator: Some) -> Some:
    """A copy that is ready to run."""
    own = copy.deepcopy(operator)
    if dataclasses.is_dataclass(own):  # Its generated __init__ has checked nothing.
        set_attributes(own, validated(type(own), parameters_of(own), type(own).__name__))
    own.setup()
    return own


def _class_level_state(cls: type) -> dict[str, Any]:
    shared = {name for name, hint in hints_of(cls).items() if is_class_variable(hint)}
    attributes = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    return {
        name: value
        for name, value in attributes.items()
        if not (name.startswith(("__", "_abc_")) or name.isupper() or name in shared)
        and not (hasattr(type(value), "__get__") or inspect.isclass(value) or inspect.ismodule(value))
    }
