"""Which sensors may go into a feature or a model."""

from hearthflow.engine.kinds import MEASURES, TWO_STATE
from hearthflow.engine.sensors import Sensors
from hearthflow.operators.selection import Selective

_NUMERIC = frozenset((*TWO_STATE, *MEASURES, "feature"))


class LabelBlind(Selective):
    """An operator that never takes a label as an input, however it is named. By default it takes what has numbers."""

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return sensors.kinds[code] in _NUMERIC

    def _fits(self, sensors: Sensors, code: int) -> bool:
        return sensors.kinds[code] != "label" and super()._fits(sensors, code)
