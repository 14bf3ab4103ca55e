"""Models for lights side by side."""
