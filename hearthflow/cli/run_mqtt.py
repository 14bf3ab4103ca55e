"""What MQTT adds to `hearthflow run`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from hearthflow.cli.options import together
from hearthflow.errors import SettingError

if TYPE_CHECKING:
    from hearthflow.live.mqtt import Broker
    from hearthflow.live.ports import Feed, Sink

options = together(
    click.option("--mqtt-user", metavar="NAME", help="The login at the broker.  [default: HEARTHFLOW_MQTT_USER]"),
    click.option("--mqtt-password-file", metavar="FILE", help="Its password.  [default: HEARTHFLOW_MQTT_PASSWORD]"),
    click.option("--mqtt-ca", metavar="FILE", help="The authority that mqtts:// trusts.  [default: the system's]"),
    click.option("--mqtt-map", metavar="FILE", help="A TOML file that says how to read other topics."),
    click.option(
        "--publish",
        metavar="mqtt://HOST",
        help="Show results in Home Assistant through this broker.  [default: that of the first MQTT feed]",
    ),
    click.option("--no-publish", is_flag=True, help="Publish no results."),
    click.option(
        "--publish-every",
        default="30s",
        show_default=True,
        metavar="DURATION",
        help="The pace of numbers that drift. A change of state goes out at once.",
    ),
    click.option(
        "--discovery-prefix", default="homeassistant", show_default=True, metavar="TOPIC", help="As in Home Assistant."
    ),
)


def feed_for(address: str, settings: dict[str, Any]) -> "Feed | None":
    if not address.lower().startswith(("mqtt://", "mqtts://")):
        return None
    from hearthflow.live.mqtt import MqttFeed

    return MqttFeed(_broker(address, settings), settings["mqtt_map"])


def sinks_for(feeds: "Sequence[Feed]", settings: dict[str, Any]) -> "list[Sink]":
    from hearthflow.live.mqtt import MqttFeed, MqttSink

    if settings["publish"] and settings["no_publish"]:
        raise click.UsageError("Give --publish or --no-publish, not both.")
    _keep_the_password_encrypted([*settings["feeds"], settings["publish"] or ""], settings)
    brokers = [feed.broker.without_path() for feed in feeds if isinstance(feed, MqttFeed)]
    if settings["publish"]:
        brokers = [_broker(settings["publish"], settings)]
    if settings["no_publish"] or not brokers:
        return []
    every = settings["publish_every"] + "s" * settings["publish_every"].isdigit()
    return [MqttSink(brokers[0], every=every, prefix=settings["discovery_prefix"])]


def _keep_the_password_encrypted(addresses: list[str], settings: dict[str, Any]) -> None:
    """One login serves all brokers of a command. An address that names its user has asked for it."""
    plain = [_broker(own, settings) for own in addresses if own.lower().startswith("mqtt://") and "@" not in own]
    if plain and plain[0].password and any(own.lower().startswith("mqtts://") for own in addresses):
        raise SettingError(
            f"The password for mqtts:// would go to {plain[0]} unencrypted. If that is meant, write mqtt://USER@HOST."
        )


def _broker(address: str, settings: dict[str, Any]) -> "Broker":
    from hearthflow.live.mqtt import Broker

    user, file = settings["mqtt_user"], settings["mqtt_password_file"]
    return Broker(address, user=user, password_file=file, ca=settings["mqtt_ca"])
