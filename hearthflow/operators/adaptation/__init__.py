"""How a learning operator adapts: a bounded memory, a schedule of refits, and a trial for each new model."""
