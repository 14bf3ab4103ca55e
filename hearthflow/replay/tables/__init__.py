"""Rows and columns, whatever holds them, and the layouts that find events in them."""
