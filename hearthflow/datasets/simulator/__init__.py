"""A seeded, simulated home. `home.simulate` shows how the parts fit together.

Times are seconds since the first midnight, and a series has one value a minute.
"""
