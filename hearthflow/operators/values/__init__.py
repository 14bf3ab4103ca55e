"""Operators that choose, rename and rescale readings."""
