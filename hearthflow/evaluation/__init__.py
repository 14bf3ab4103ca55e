"""How good the predictions were, measured forward in time."""
