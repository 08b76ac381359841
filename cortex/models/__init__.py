"""Backbones, text encoders, detectors, ITDA, the decoder and their checkpoints."""
