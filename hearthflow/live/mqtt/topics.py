"""Topic filters, and which topics are hearthflow's own."""

import re

from hearthflow.decoders.own import OWN
from hearthflow.errors import SettingError

# Our topics; our entities, as statestream sends them back; and our discovery configs.
_OWN_TOPIC = re.compile(
    rf"{OWN}/.*|.*/(binary_sensor|sensor|switch|event)/({OWN}_[^/]*/[^/]*|{OWN}(_\w+)?/[^/]*/config)", re.DOTALL
)


def is_own(topic: str) -> bool:
    """
    >>> is_own("home/sensor/hearthflow_hall_chance/state"), is_own("zigbee2mqtt/hearthflow_box")
    (True, False)
    """
    return OWN in topic and _OWN_TOPIC.fullmatch(topic) is not None


def pattern_of(topic_filter: str) -> re.Pattern[str]:
    """Each wildcard is a group.

    >>> pattern_of("shellies/+/relay/#").fullmatch("shellies/porch/relay/0").groups()
    ('porch', '0')
    """
    levels = topic_filter.split("/")
    misplaced = "#" in levels[:-1] or any(len(level) > 1 and {"+", "#"} & set(level) for level in levels)
    if misplaced or not topic_filter or not topic_filter.isprintable():
        raise SettingError(f"{topic_filter!r} is no MQTT topic: + stands for one whole level, and # for the last ones.")
    pattern = "/".join({"+": "([^/]*)", "#": "(.*)"}.get(level) or re.escape(level) for level in levels)
    return re.compile(pattern.replace("/(.*)", "(?:/(.*))?"), re.DOTALL)
