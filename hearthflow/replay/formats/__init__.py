"""A module for each format. Each turns its content into a `Source`."""
