"""What operators of several folders are built from."""
