"""The classes that a classifier is taught."""

from typing import Any

from hearthflow.engine.messages import meaning
from hearthflow.errors import SettingError

MAX_CLASSES = 1000


class Classes:
    """Refuses a target that would make a model answer nonsense, or grow without end."""

    def __init__(self, binary: bool) -> None:
        self._binary = binary
        self._known: set[Any] = set()

    def add(self, label: Any) -> None:
        if label in self._known:
            return
        if self._binary and not isinstance(label, bool):
            raise SettingError(
                f"this classifier knows only 0 and 1, and the target is {label!r}. Use one for several classes, "
                "such as linear_model.SoftmaxRegression, or binarise the target."
            )
        if len(self._known) == MAX_CLASSES:
            raise SettingError(
                f"the target has more than {MAX_CLASSES:,} classes, which is the limit. Use a regressor."
            )
        self._known.add(label)

    def has(self, key: Any) -> bool:
        return key in map(class_key, self._known)

    def names(self) -> list[str]:
        return sorted(own if isinstance(own, str) else f"{own:g}" for own in self._known)


def class_key(label: Any) -> Any:
    """A class as users may write it: in any letter case, and `on` for 1."""
    if not isinstance(label, str):
        return label
    word, value, _ = meaning(label)
    return value if value == value else word
