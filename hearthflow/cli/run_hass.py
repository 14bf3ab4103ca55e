"""What Home Assistant adds to `hearthflow run`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hearthflow.cli.options import together
from hearthflow.errors import SettingError

if TYPE_CHECKING:
    from hearthflow.live.ports import Feed

_SQLITE = b"SQLite format 3\0"
options = together(
    click.option("--ha-token-file", metavar="FILE", help="Home Assistant's token.  [default: HEARTHFLOW_HA_TOKEN]"),
    click.option("--ha-ca", metavar="FILE", help="The authority that has:// trusts.  [default: the system's]"),
    click.option(
        "--ha-history",
        default="30d",
        show_default=True,
        metavar="DURATION",
        help="How much of Home Assistant's history the first start reads.",
    ),
)


def feed_for(address: str, settings: dict[str, Any]) -> "Feed | None":
    if address.lower().startswith(("ha://", "has://")):
        from hearthflow.live.hass import HomeAssistantFeed
        from hearthflow.live.hass.server import server_at

        token_file, ca_file = settings["ha_token_file"], settings["ha_ca"]
        name = re.sub(r"\W+", "-", server_at(address, token_file, ca_file).name)
        names_file = Path(settings["state"], f"{name}.names.json").expanduser()
        return HomeAssistantFeed(
            address, token_file=token_file, ca_file=ca_file, history=settings["ha_history"], names_file=names_file
        )
    if address.lower().startswith(("http://", "https://", "ws://", "wss://")):
        raise SettingError("Write Home Assistant's address as ha://HOST[:PORT], or as has://HOST[:PORT] for https.")
    if _is_database(Path(address).expanduser()):
        from hearthflow.live.hass import RecorderFeed

        return RecorderFeed(address, settings["lateness"])
    return None


def _is_database(path: Path) -> bool:
    """By its name too, so that one which is not there yet is never followed as text."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size:  # To read a pipe would take its first bytes.
            with path.open("rb") as file:
                return file.read(len(_SQLITE)) == _SQLITE
    return path.suffix == ".db"
