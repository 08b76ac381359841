"""Blind comparisons of two systems by raters."""
