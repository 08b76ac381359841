"""Trained systems on disk: loading, importing and downloading them."""
