"""Runs a real Home Assistant for the tests, in its own Python: serve.py FOLDER PORT BROKER_PORT.

It listens on loopback and loads nothing that looks for devices. When it is up, it prints two tokens as JSON.
It stops when its standard input closes, so it never outlives the tests.
"""

import asyncio
import json
import logging
import sys
from datetime import timedelta
from pathlib import Path
from types import MappingProxyType
from unittest.mock import AsyncMock

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components import http
from homeassistant.helpers.recorder import async_initialize_recorder
from homeassistant.setup import async_setup_component

LAMPS = "desk", "porch", "bulb_3", "shelf", "stairs"


def lamp(name):
    """A light that a helper stands behind, as a relay would."""
    relay = {"entity_id": f"input_boolean.{name}"}
    return {
        "name": name,
        "unique_id": name,
        "state": f"{{{{ is_state('input_boolean.{name}', 'on') }}}}",
        "turn_on": {"action": "input_boolean.turn_on", "target": relay},
        "turn_off": {"action": "input_boolean.turn_off", "target": relay},
    }


def configuration(port):
    return {
        "homeassistant": {},
        "http": {"server_host": "127.0.0.1", "server_port": port},
        "websocket_api": {},
        "recorder": {},
        "history": {},
        "logbook": {},
        "config": {},
        "api": {},
        "input_boolean": {name: {} for name in (*LAMPS, "dusk")},
        "template": [{"light": [lamp(name) for name in LAMPS]}],
        # The clock sets it off, so what it does has neither a user nor a parent.
        "automation": {
            "triggers": {"trigger": "time_pattern", "seconds": "/1"},
            "conditions": {"condition": "state", "entity_id": "input_boolean.dusk", "state": "on"},
            "actions": [
                {"action": "input_boolean.turn_off", "target": {"entity_id": "input_boolean.dusk"}},
                {"action": "light.turn_on", "target": {"entity_id": "light.porch"}},
            ],
        },
    }


async def token_for(hass, group):
    user = await hass.auth.async_create_user(group, group_ids=[group])
    grant = await hass.auth.async_create_refresh_token(
        user, client_name="tests", token_type="long_lived_access_token", access_token_expiration=timedelta(hours=2)
    )
    return hass.auth.async_create_access_token(grant)


async def join_broker(hass, port):
    if hass.config_entries.async_entries("mqtt"):
        await async_setup_component(hass, "mqtt", {})
        return
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="Broker",
        data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
        options={},
        source="user",
        version=2,
        minor_version=1,
        unique_id=None,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)


async def stay_on_loopback(hass):
    """Where its port is taken, or after five minutes' trial, Home Assistant would fall back to every interface."""
    store = await http.async_get_and_load_store(hass)
    store.async_get_fallback_config = AsyncMock(side_effect=OSError("the port is taken"))
    store.async_schedule_revert_to_stable = lambda: None
    http.async_get_source_ip = AsyncMock(return_value="127.0.0.1")


async def serve(folder, port, broker_port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    Path(folder, "configuration.yaml").touch()  # MQTT reads it.
    await hass.config.async_set_time_zone("Europe/Berlin")
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    async_initialize_recorder(hass)
    hass.config.components.add("frontend")  # The logbook asks for it, but only to add a page.
    await stay_on_loopback(hass)
    config = configuration(port)
    for domain in config:
        if not await async_setup_component(hass, domain, config):
            raise RuntimeError(f"Home Assistant could not set up {domain}")
    if broker_port:
        await join_broker(hass, broker_port)
    tokens = {"admin": await token_for(hass, "system-admin"), "user": await token_for(hass, "system-users")}
    await hass.async_start()
    print(json.dumps(tokens), flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(serve(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
