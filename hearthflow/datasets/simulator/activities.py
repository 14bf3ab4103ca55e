"""What people do, and how much a sensor could notice of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Activity:
    name: str
    moves_a_minute: float
    effort: float  # In met: 1 is a body at rest.
    decibels: float
    steam: float = 0  # Grams of water an hour, beside breath.


SLEEP = Activity("sleep", moves_a_minute=0.04, effort=0.8, decibels=27)
READ = Activity("read", moves_a_minute=0.15, effort=1.0, decibels=33)
WATCH = Activity("watch", moves_a_minute=0.25, effort=1.0, decibels=54)
DESK = Activity("desk", moves_a_minute=0.5, effort=1.2, decibels=43)
EAT = Activity("eat", moves_a_minute=1.5, effort=1.3, decibels=51)
TOILET = Activity("toilet", moves_a_minute=3, effort=1.3, decibels=50)
SHOWER = Activity("shower", moves_a_minute=3, effort=1.8, decibels=62, steam=2200)
DRESS = Activity("dress", moves_a_minute=5, effort=1.7, decibels=42)
COOK = Activity("cook", moves_a_minute=6, effort=1.9, decibels=58, steam=600)
POTTER = Activity("potter", moves_a_minute=7, effort=2.0, decibels=50)
WALK = Activity("walk", moves_a_minute=30, effort=2.0, decibels=46)
AWAY = Activity("away", moves_a_minute=0, effort=0, decibels=0)
