"""The Blind comparison page."""
