"""The mass balance of whatever the air carries from room to room."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel


@dataclass(frozen=True)
class Airflow:
    """Flows are in m³ an hour, with a row for each room and a column for each minute."""

    volumes: Array
    entered_from: Array  # The row of the room behind each room's door, or -1.
    outdoor_flows: Array
    doorway_flows: Array

    def concentration(self, sources: Array, outdoors: Array, storage: float = 1.0) -> Array:
        """Solve V dC/dt = source + Σ flow * (C beyond the opening - C), for the end of each minute.

        `storage` multiplies the volumes, for something that walls and fabrics soak up.
        """
        capacities = self.volumes * storage
        return _balance(capacities, self.entered_from, self.outdoor_flows, self.doorway_flows, sources, outdoors)


@kernel
def _balance(
    volumes: Array,
    entered_from: Array,
    outdoor_flows: Array,
    doorway_flows: Array,
    sources: Array,
    outdoors: Array,
) -> Array:
    rooms, minutes = sources.shape
    result = np.empty((rooms, minutes))
    level, inflow, flow = np.empty(rooms), np.empty(rooms), np.empty(rooms)
    for room in range(rooms):
        level[room] = outdoors[0]
    for minute in range(minutes):
        for room in range(rooms):
            flow[room] = outdoor_flows[room, minute]
            inflow[room] = sources[room, minute] + flow[room] * outdoors[minute]
        for room in range(rooms):
            neighbour, exchange = entered_from[room], doorway_flows[room, minute]
            if neighbour >= 0:
                flow[room] += exchange
                flow[neighbour] += exchange
                inflow[room] += exchange * level[neighbour]
                inflow[neighbour] += exchange * level[room]
        # The exact step for fixed neighbours stays stable in a small room with an open window.
        for room in range(rooms):
            steady = inflow[room] / flow[room]
            level[room] = steady + (level[room] - steady) * np.exp(-flow[room] / volumes[room] / 60)
            result[room, minute] = level[room]
    return result
