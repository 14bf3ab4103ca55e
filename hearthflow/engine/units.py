"""Units of measurement, and conversions between them."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel


class Conversion(NamedTuple):
    scale: float
    shift: float = 0.0


# For each quantity: a unit's spellings, and how it converts to the first unit. Letter case tells mW from MW.
_QUANTITIES: dict[str, dict[str, float | Conversion]] = {
    "temperature": {
        "°C C ℃ degC celsius": 1,
        "°F F ℉ degF fahrenheit": Conversion(5 / 9, -160 / 9),
        "K kelvin": Conversion(1, -273.15),
    },
    "power": {"W watt watts": 1, "mW": 1e-3, "kW": 1e3, "MW": 1e6, "BTU/h": 0.29307107},
    "energy": {"Wh": 1, "mWh": 1e-3, "kWh": 1e3, "MWh": 1e6, "J Ws": 1 / 3600, "kJ": 1 / 3.6, "MJ": 1e3 / 3.6},
    "voltage": {"V": 1, "mV": 1e-3, "kV": 1e3},
    "current": {"A": 1, "mA": 1e-3},
    "illuminance": {"lx lux": 1, "klx": 1e3, "fc": 10.763910417},
    "concentration": {"ppm": 1, "ppb": 1e-3},
    "density": {"µg/m³ μg/m³ ug/m3 µg/m3": 1, "mg/m³ mg/m3": 1e3, "g/m³ g/m3": 1e6},
    "share": {"% percent %RH": 1},
    "sound": {"dB": 1},
    "weighted sound": {"dBA dB(A)": 1},
    "signal": {"dBm": 1},
    "pressure": {
        "Pa": 1,
        "hPa mbar": 100,
        "kPa": 1e3,
        "bar": 1e5,
        "psi": 6894.757293168,
        "inHg": 3386.389,
        "mmHg": 133.322387415,
    },
    "length": {"m": 1, "mm": 1e-3, "cm": 1e-2, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    "speed": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "kn": 1852 / 3600},
    "volume": {"L": 1, "mL": 1e-3, "m³ m3": 1e3, "gal": 3.785411784, "ft³ ft3": 28.316846592},
    "mass": {"kg": 1, "g": 1e-3, "lb": 0.45359237, "oz": 0.028349523125},
    "duration": {"s": 1, "ms": 1e-3, "min": 60, "h": 3600, "d": 86_400},
    "frequency": {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    "data": {
        "B": 1,
        **{f"{prefix}B": 1000.0**power for power, prefix in enumerate("kMGT", 1)},
        **{f"{prefix}iB": 1024.0**power for power, prefix in enumerate("KMGT", 1)},
    },
}
UNITS = {
    spelling: (quantity, to_first if isinstance(to_first, Conversion) else Conversion(to_first))
    for quantity, units in _QUANTITIES.items()
    for spellings, to_first in units.items()
    for spelling in spellings.split()
}


def standard_spelling(unit: str) -> str | None:
    """The key of `UNITS` that a unit means. Another letter case is understood where only one unit fits."""
    fitting = [unit] if unit in UNITS else [known for known in UNITS if known.lower() == unit.lower()]
    return fitting[0] if len(fitting) == 1 else None


def quantity_of(unit: str) -> str | None:
    known = standard_spelling(unit)
    return UNITS[known][0] if known else None


def conversion(unit: str, wanted: str) -> Conversion | None:
    """How to get from one unit to another, if they measure the same thing.

    >>> conversion("kW", "W"), conversion("kW", "kWh")
    (Conversion(scale=1000.0, shift=0.0), None)
    """
    source, target = standard_spelling(unit), standard_spelling(wanted)
    if source is None or target is None:
        return Conversion(1.0) if unit.lower() == wanted.lower() else None
    (quantity, one), (other_quantity, other) = UNITS[source], UNITS[target]
    if quantity != other_quantity:
        return None
    return Conversion(one.scale / other.scale, (one.shift - other.shift) / other.scale)


def converted(values: Array, scale: Array | float, shift: Array | float) -> Array:
    """Rounded to twelve digits, so that 68 °F is exactly 20 °C and counts as a repeat of it."""
    columns = (np.full(len(values), own) if np.ndim(own) == 0 else own for own in (values, scale, shift))
    return _converted(*(sealed(np.ascontiguousarray(own, np.float64).view()) for own in columns))


@kernel
def _converted(values: Array, scales: Array, shifts: Array) -> Array:
    results, decade, digits = values.copy(), 0.0, 0.0
    for row in range(len(values)):
        scaled, shift = values[row] * scales[row], shifts[row]
        if shift == 0 and (scales[row] == 1 or scaled == 0):
            continue
        size = abs(scaled) + abs(shift)
        if not 1.001 * decade < size < 9.99 * decade:  # A logarithm is slow, and readings seldom leave their decade.
            exponent = np.floor(np.log10(size))
            decade, digits = 10.0**exponent, 10.0 ** (11 - exponent)
        rounded = np.rint((scaled + shift) * digits) / digits
        results[row] = rounded if np.isfinite(rounded) else np.nan
    return results
