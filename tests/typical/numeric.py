from hearthflow import operators as op

USES = {
    "binarise": op.Binarise(above=600, below=20),
    "convert_units": op.ConvertUnits(assume="C", to="F"),
    "map": op.Map(table={"sunny": 1, "cloudy": 0, 420: "unavailable"}),
    "rename": op.Rename(names={"light.hall": "light.entrance"}, pattern="^sensor[.]"),
    "select": op.Select(kinds=["motion", "co2"]),
    "sun": op.Sun(latitude=52.5, longitude=13.4, every="30m"),
}
