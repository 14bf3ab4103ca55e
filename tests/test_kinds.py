import pytest

import hearthflow as hf
from hearthflow.errors import SettingError
from hearthflow.testing import events_from
from support import read


@pytest.mark.parametrize(
    ("name", "messages", "kind"),
    [
        ("L001", [0, 70], "light"),
        ("LS001", [0, 100], "illuminance"),
        ("MA016", ["ON"], "motion"),
        ("D002", ["OPEN"], "door"),
        ("T102", [21.5], "temperature"),
        ("BATP102", [85], "battery"),
        ("light.hall", [None], "light"),
        ("switch.relay_3", ["on"], "light"),
        ("floorLamp2", [35], "light"),
        ("PorchLight", [0, 100], "light"),
        ("PorchLight", [0, 37], "illuminance"),
        ("sensor.hall_light", [0], "illuminance"),
        ("binary_sensor.hall_light", ["on"], "binary"),
        ("binary_sensor.door_light_motion", ["on"], "motion"),
        ("binary_sensor.hall_occupancy", ["true"], "motion"),
        ("binary_sensor.garage_door_battery", ["on"], "device"),
        ("sensor.front_door_temperature", [4.5], "temperature"),
        ("sensor.desk_lamp_power", [0], "power"),
        ("sensor.desk_lamp_linkquality", [120], "number"),
        ("number.desk_lamp_transition", [1], "number"),
        ("automation.lights_on_at_dusk", ["on"], "automation"),
        ("cover.garage_door", ["open"], "cover"),
        ("hatch", ["closed"], "door"),
        ("person.anna", ["home"], "person"),
        ("weather.home", ["sunny"], "text"),
        ("light.hall/turn_on", [0.2], "result"),
    ],
)
def test_kinds_come_from_names_and_values(name, messages, kind):
    assert events_from(hf.Pipeline(), [(0, name, message) for message in messages])[-1].kind == kind


def test_casas_types_and_rooms_count_but_annotations_do_not(write):
    typed = "2012-07-18 12:54:45 X1 Kitchen Sink 40 Control4-Light\n2012-07-18 12:54:46 X2 Ignore Ignore 7 Light\n"
    assert [(e.kind, e.room) for e in read(write(typed)).events()] == [("light", "Kitchen"), ("number", None)]
    named = "2016-07-12 00:00:30 BedroomADoor ON\n2016-07-12 00:00:31 FrontDoor OPEN\n"
    assert [(e.kind, e.room) for e in read(write(named)).events()] == [("motion", "bedroom"), ("door", None)]


LOG = "time,sensor,state\n2024-01-01 10:00,old,off\n2024-01-01 11:00,relay,on\n2024-01-01 12:00,switch.tv,on\n"


def test_a_home_file_corrects_kinds_rooms_units_and_names(write):
    home = write(
        '[sensors.relay]\nkind = "light"\nroom = "porch"\nunit = "%"\naliases = ["old"]\n'
        '[sensors."switch.tv"]\nkind = "device"\n[sensors."switch.tw"]\nkind = "device"\n',
        "home.toml",
    )
    result = read(write(LOG), home=home)
    assert result.summary.turn_ons == {"relay": 1}
    assert {(e.room, e.unit) for e in result.events() if e.sensor == "relay"} == {("porch", "%")}
    assert result.summary.notes == ["The home file's sensor 'switch.tw' is not in the log. Did you mean 'switch.tv'?"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[sensors.relay]\nkind = "ligth"', "Did you mean 'light'"),
        ('[sensor.relay]\nkind = "light"', "Did you mean 'sensors'"),
        ('[sensors.switch.tv]\nkind = "device"', "in quotes"),
        ('[sensors.a]\naliases = ["b"]\n[sensors.b]\nroom = "hall"', "already names"),
    ],
)
def test_a_mistake_in_a_home_file_is_named(write, text, message):
    with pytest.raises(SettingError, match=message):
        read(write(LOG), home=write(text, "home.toml"))


def test_a_type_counts_from_its_own_line_whatever_the_order_of_the_files(write):
    old = write("time,sensor,state\n2024-01-01 10:00,relay,off\n2024-01-01 11:00,relay,on\n", "old.csv")
    new = write(
        "time,sensor,state,type\n2024-02-01 11:00,relay,on,light\n2024-02-01 10:00,relay,off,light\n", "new.csv"
    )

    class Kinds(hf.Operator):
        def on_event(self, event, ctx):
            ctx.emit("kind", event.kind)

    for logs in [(old, new), (new, old)]:
        assert list(hf.Replay(*logs).run(Kinds()).to_pandas().message) == ["binary", "binary", "light", "light"]


@pytest.mark.parametrize(
    ("name", "sensor_type", "kind"),
    [
        ("hall_light", "illuminance", "illuminance"),
        ("x", "occupancy", "motion"),
        ("x", "carbon_dioxide", "co2"),
        ("binary_sensor.x", "light", "binary"),
    ],
)
def test_a_tables_type_outranks_the_name(write, name, sensor_type, kind):
    (event,) = read(write(f"time,sensor,state,device_class\n2024-01-01 10:00,{name},1,{sensor_type}\n")).events()
    assert event.kind == kind


def test_a_setting_or_a_word_is_no_measure(write):
    log = write("time,target_temperature,co2_status,lamp_mode,co2\n2024-01-01 10:00,21.5,good,party,400\n")
    assert [event.kind for event in read(log).events()] == ["number", "text", "text", "co2"]


def test_a_light_that_measures_lux_is_no_lamp(write):
    (event,) = read(write("time,sensor,type,value,unit\n2024-01-01 10:00,a,light,0,lx\n")).events()
    assert event.kind == "illuminance"


def test_an_activity_with_a_hyphen_is_no_type(write):
    event, label = read(write("2012-07-18 12:54:45 L001 Kitchen Stove ON Answer-Door\n")).events()
    assert (event.kind, label.kind, label.message) == ("light", "label", "Answer-Door")


def test_a_dimmed_lamp_stays_a_light_and_a_wrong_guess_is_reported(write):
    def summary(*levels):
        return read(write("".join(f"2024-01-01 10:00 KitchenLight {level}\n" for level in levels))).summary

    assert summary(0, 100, 0, 60).turn_ons == {"KitchenLight": 2}
    assert summary(0, 1, 37).turn_ons == {}
    assert "looked like a light" in summary(0, 1, 37).notes[0]
