"""Reasons and columns in plain words."""

from collections import Counter

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights import examples, rules
from hearthflow.models.lights.examples import FIRST_SWITCH, OWN_COLUMNS, Trait, seconds_of
from hearthflow.operators.lights.watcher import SWITCH, TARGET, LightWatcher

# Reasons are messages, whose number is limited, so they are made of few phrases.
_AGES = {20: "just now", 120: "a moment ago", 1200: "some minutes ago", 7200: "a while ago", np.inf: "hours ago"}
_OF_THE_HOME = dict.fromkeys([Trait.TIME_OF_DAY, Trait.DAY_WAVE], "habit") | {
    Trait.WEEKEND: "weekday",
    Trait.WEEKDAY: "weekday",
}
_PHRASES = {
    "habit": "it is often switched on at this time of day",
    "weekday": "it is often used on this day of the week",
}
_OWN_NAMES = np.repeat(
    ["own", "use", "changes_since_off", "habit", "rate"],
    np.diff([0, examples.OWN_USE, examples.OWN_CHANGES_SINCE, examples.OWN_HABITS, examples.OWN_RATES, OWN_COLUMNS]),
)
_SMALLEST_PART = 0.25  # Of the strongest cause, for another to be named.


def column_names(watcher: LightWatcher) -> list[str]:
    """The shared columns, such as `door/went_on`, and then each light's own. Those of one trait are numbered."""
    names = [
        f"{subject or 'home'}/{Trait(trait).name.lower()}"
        for subject, trait in zip(watcher.subjects, watcher.traits, strict=True)
    ]
    names += [f"{light}/{name}" for light in watcher.names(TARGET) for name in _OWN_NAMES]
    total, seen, result = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        result.append(f"{name}_{seen[name]}" if total[name] > 1 else name)
    return result


def event_in_words(token: int, watcher: LightWatcher) -> str:
    switch, is_on = divmod(token - FIRST_SWITCH, 2)
    return f"{watcher.names(SWITCH)[switch]} went {'on' if is_on else 'off'}" if switch >= 0 else "a sensor changed"


def reason(moved: Array | None, features: Array, token: int, light: str, watcher: LightWatcher) -> str:
    """The one or two things that raised the trees' chance most. `moved` is by own column, and then by shared one."""
    causes = Counter[str]()
    if moved is not None:
        causes[light] = moved[: examples.OWN_HABITS].sum()
        causes["habit"] = moved[examples.OWN_HABITS : examples.OWN_RATES].sum()
        causes["event"] = moved[examples.OWN_RATES : OWN_COLUMNS].sum()
        for column in np.flatnonzero(moved[OWN_COLUMNS:]).tolist():
            cause = watcher.subjects[column] or _OF_THE_HOME.get(watcher.traits[column], "home")
            causes[cause] += moved[OWN_COLUMNS + column]
    strongest = [cause for cause, part in causes.most_common(3) if part > max(0, _SMALLEST_PART * max(causes.values()))]
    phrases = dict.fromkeys(_phrase(cause, features, token, watcher) for cause in strongest or ["event"])
    return " and ".join(list(phrases)[:2])


def _phrase(cause: str, features: Array, token: int, watcher: LightWatcher) -> str:
    if cause == "event":
        return f"{event_in_words(token, watcher)} just now"
    if cause == "home":
        began, lull = (seconds_of(features[watcher.traits == trait])[1] for trait in (Trait.BURST, Trait.LULL))
        return (
            "the home has just stirred after a quiet time"
            if began < 300 < lull
            else "the home's activity is as it often is before"
        )
    if cause not in watcher.subjects:
        return _PHRASES[cause]
    own = {
        Trait(trait): features[column]
        for column, trait in enumerate(watcher.traits)
        if watcher.subjects[column] == cause
    }
    if Trait.STATE in own:
        state, trait = ("on", Trait.WENT_ON) if own[Trait.STATE] else ("off", Trait.WENT_OFF)
        return f"{cause} went {state} {next(words for age, words in _AGES.items() if seconds_of(own[trait]) < age)}"
    if own.get(Trait.DARKNESS, 0) >= rules.DARK:
        return f"it is dark at {cause}"
    return f"{cause} is {'falling' if own[Trait.TREND] < 112 else 'rising' if own[Trait.TREND] > 144 else 'steady'}"
