"""hearthflow's results are entities in Home Assistant, and must not come back as sensors."""

OWN = "hearthflow"


def is_own(entity: str) -> bool:
    """
    >>> is_own("binary_sensor.hearthflow_hall_occupied"), is_own("sensor.my_hearthflow_box")
    (True, False)
    """
    return entity.partition(".")[2].startswith(f"{OWN}_")
