"""Judges give a caption its verdict."""
