"""Events, the clock, operators and their state. The engine knows no file format and no model."""
