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
    "clock": ("room_clock", {}),
    "translution": ("translution", {}),
    "translution-no-gate": ("translution", {"gate": False}),
    "translution-no-conv": ("translution", {"convolution": False}),
    "translution-no-attention": ("translution", {"attention": False}),
    "translution-small": ("translution", {"dimension": 16, "blocks": 1, "heads": 2, "filters": 8, "feedforward": 32}),
    "random-forest": ("window_baseline", {"estimator": "forest"}),
    "mlp": ("window_baseline", {"estimator": "mlp"}),
    "one-class-svm": ("window_baseline", {"estimator": "one-class-svm"}),
    "cnn": ("window_baseline", {"estimator": "cnn"}),
    "rnn": ("window_baseline", {"estimator": "rnn"}),
    "logistic": ("residential", {"estimator": "logistic"}),
    "svm": ("residential", {"estimator": "svm"}),
    "attention-lstm": ("residential", {"estimator": "attention-lstm"}),
    "cnn-resnet-forest": ("hourly_rate", {}),
    "cnn-resnet-forest-75": ("hourly_rate", {"filters": 6, "units": 72}),
    "cnn-resnet-forest-50": ("hourly_rate", {"filters": 4, "units": 48}),
    "cnn-resnet-forest-25": ("hourly_rate", {"filters": 2, "units": 24}),
    "rate-cnn": ("hourly_rate", {"estimator": "cnn"}),
    "rate-forest": ("hourly_rate", {"estimator": "forest"}),
    "cnn-forest": ("hourly_rate", {"estimator": "cnn-forest"}),
    "co2-sound-forest": ("air_and_sound", {}),
}
