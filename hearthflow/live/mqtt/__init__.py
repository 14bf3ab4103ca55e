"""MQTT: a feed from a broker, and results for Home Assistant by discovery."""

from hearthflow.live.mqtt.broker import Broker
from hearthflow.live.mqtt.feed import MqttFeed
from hearthflow.live.mqtt.sink import MqttSink

__all__ = ["Broker", "MqttFeed", "MqttSink"]
