"""Models of which light is about to be switched on. They all learn from `Examples`."""
