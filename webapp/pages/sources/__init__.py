"""The Models and data page."""
