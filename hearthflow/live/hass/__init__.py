"""Feeds from Home Assistant: its WebSocket API, and its recorder database as it grows."""

from hearthflow.live.hass.feed import HomeAssistantFeed
from hearthflow.live.hass.recorder import RecorderFeed

__all__ = ["HomeAssistantFeed", "RecorderFeed"]
