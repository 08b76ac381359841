"""Pairs, datasets, images and prediction files."""
