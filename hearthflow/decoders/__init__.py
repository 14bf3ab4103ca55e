"""Turns what devices and hubs say into readings. It knows no file and no socket, so logs and feeds share it."""
