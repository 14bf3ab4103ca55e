"""The predictors that `--model` knows by name."""

from typing import Any

_PAPER_LSTM = {"window": 50, "context": False, "extra_tasks": False, "head": 16, "dropout": 0.3, "batch": 64}
_PAPER_LSTM |= {"rate": 0.001, "decay": 0, "epochs": 8, "max_steps": 100}

# Each is an operator, and the settings in which it differs from that operator's defaults.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "lights": ("lights", {}),
    "counts": ("counts", {}),
    "forest": ("forest", {}),
    "prior": ("prior", {}),
    "prior-focal": ("prior", {"class_weights": False, "gamma": 2, "alpha": 0.25}),
    "prior-paper": ("prior", {"target": "state"}),
    "time-to-on": ("time_to_on", {}),
    "time-to-on-mlp": ("time_to_on", {"estimator": "mlp"}),
    "state-lstm": ("state_lstm", {}),
    "switch-lstm": ("switch_lstm", {}),
    "turn-on-lstm": ("turn_on_lstm", {}),
    "apriori": ("apriori", {}),
    "apriori-paper": ("apriori", {"items": "state", "min_support": 0.005, "max_length": 10, "min_lift": 1.1}),
    "event-lstm": ("event_lstm", {}),
    "event-lstm-plain": ("event_lstm", _PAPER_LSTM | {"time_embedding": False, "class_weights": True}),
    "event-lstm-time": ("event_lstm", _PAPER_LSTM | {"class_weights": True}),
    "event-lstm-paper": ("event_lstm", _PAPER_LSTM | {"balance": True, "denoise": True}),
    "occupancy": ("occupancy", {}),
}
