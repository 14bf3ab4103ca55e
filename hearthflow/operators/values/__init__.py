"""Operators that choose, rename and rescale readings."""

from hearthflow.operators.values.binarise import Binarise
from hearthflow.operators.values.cap import Cap
from hearthflow.operators.values.convert_units import ConvertUnits
from hearthflow.operators.values.despike import Despike
from hearthflow.operators.values.map import Map
from hearthflow.operators.values.rename import Rename
from hearthflow.operators.values.scaling import MinMax, ZScore
from hearthflow.operators.values.select import Select

__all__ = ["Binarise", "Cap", "ConvertUnits", "Despike", "Map", "MinMax", "Rename", "Select", "ZScore"]
