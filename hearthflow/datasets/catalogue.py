"""Public data sets: whose they are, on which terms, and where to get them."""

from dataclasses import dataclass

from hearthflow.errors import SettingError, suggest

_RAW = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Download:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Dataset:
    """`licence_seen` is false where only others' word is known. `files` lie under `address`, which never changes."""

    name: str
    holds: str
    credit: str
    licence: str
    licence_seen: bool
    page: str
    address: str | None = None
    files: tuple[Download, ...] = ()

    @property
    def terms(self) -> str:
        return self.licence if self.licence_seen else f"{self.licence}, as others quote it; check the publisher's page"


CATALOGUE = (
    Dataset(
        "casas",
        "Motion, doors and lights of many homes, some with activities",
        "Cook, Crandall, Thomas and Krishnan, IEEE Computer 2013",
        "Not for redistribution",
        licence_seen=True,
        page="https://casas.wsu.edu/datasets/",
    ),
    Dataset(
        "argus",
        "Months of lamps, motion and climate in several homes",
        "Rieger et al., USENIX Security 2023",
        "CC BY-NC-SA 4.0",
        licence_seen=True,
        page="https://github.com/TRUST-TUDa/argus-data",
    ),
    Dataset(
        "ha-history",
        "19 days of Home Assistant History exports from one home, with lights and motion",
        "Bruno Silva, 2025",
        "MIT",
        licence_seen=True,
        page="https://github.com/brunomigueldasilva/home-assistant-in-bed-sensor",
        address=f"{_RAW}/brunomigueldasilva/home-assistant-in-bed-sensor/8d7b2ed6113fb60396f076e2e69dc60107a21b51/inputs",
        files=(
            Download("bedoroom_light.csv", 19_942, "adc405300f7733d26496dcbd9ab3f7a4fe49189d3533d014c590c251357816f8"),
            Download("bedroom_blinds.csv", 18_582, "10d52f449d9433f23baeaa03321ee18ee1f6a66553facaf245bdba0c8c2ecdff"),
            Download("bedroom_tv.csv", 912, "2f52264495690bfa342b254c910aeeab82134a1bf6ab501f3073d66425d945df"),
            Download("hallway_light.csv", 84_909, "c1c7b5c46e6b5ab280ad231f187fa848613cceb78dc03318a72ef3fb89a2c42c"),
            Download(
                "hallway_motion_sensor.csv", 156_042, "c19708be2477f94103618b5d90318ed1792e87a50e529655241e7171630e9a05"
            ),
            Download("wc_light.csv", 360_394, "6b6312ec90f09dc73667b42e03054d3c162d745420f948f5878468ef44760766"),
        ),
    ),
    Dataset(
        "ha-recorder",
        "A Home Assistant recorder database with many restarts and no turn-on",
        "MadOne, in the project hass_gira_iot_api",
        "Apache-2.0",
        licence_seen=True,
        page="https://github.com/MadOne/hass_gira_iot_api",
    ),
    Dataset(
        "uci-occupancy",
        "An office's CO2, light, temperature and humidity each minute, with true occupancy",
        "Candanedo and Feldheim, Energy and Buildings 2016",
        "CC BY 4.0",
        licence_seen=False,
        page="https://archive.ics.uci.edu/dataset/357/occupancy+detection",
        address=f"{_RAW}/LuisM78/Occupancy-detection-data/ba2b1d7b53a71292ff61b867d3e16f0e539c7eb6",
        files=(
            Download("datatest.txt", 200_766, "1b92c7c1b2838963464fa891a610cf3c5db4becb7189189b29b330107a584c7f"),
            Download("datatest2.txt", 699_664, "d026d1bd5aeccd4aff4f3b3710d48e40613bd5fc370db7e61bbdcaa50d985095"),
            Download("datatraining.txt", 596_674, "b2c4d0ce2b9e4e453c476f7125ef31aeec2d1f5c7f5572d0e80de3df6521ab56"),
        ),
    ),
    Dataset(
        "uci-room-occupancy",
        "A lab's CO2 and sound every 30 seconds, with head counts",
        "Singh et al., IEEE Globecom Workshops 2018",
        "CC BY 4.0",
        licence_seen=False,
        page="https://archive.ics.uci.edu/dataset/864/room+occupancy+estimation",
    ),
    Dataset(
        "aalborg",
        "The air in rooms of flats every 15 minutes, with occupancy from the residents' logbooks",
        "Andersen et al., doi:10.5281/zenodo.10761326",
        "CC BY 4.0",
        licence_seen=False,
        page="https://doi.org/10.5281/zenodo.10761326",
    ),
    Dataset(
        "idlab",
        "Months of CO2 every 10 minutes, with true occupancy",
        "Vanhaeverbeke, Deprost, Verstockt and Van Hoecke",
        "CC BY-NC-SA 4.0",
        licence_seen=True,
        page="https://github.com/predict-idlab/cross-room-CO2-presence-occupancy",
    ),
    Dataset(
        "robod",
        "Air, sound, energy and weather in a university's rooms every 5 minutes, with head counts",
        "Tekler et al., Building Simulation 2022",
        "CC BY 4.0",
        licence_seen=False,
        page="https://github.com/ideas-lab-nus/robod",
    ),
)


def find(name: str) -> Dataset:
    by_name = {dataset.name: dataset for dataset in CATALOGUE}
    if name not in by_name:
        raise SettingError(f"There is no data set {name!r}. {suggest(name, by_name)}")
    return by_name[name]
