"""Reasoning-aware text extraction: sentences about one image."""
