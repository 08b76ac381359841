"""Frozen parts that a captioner reads through: backbones and text encoders."""
