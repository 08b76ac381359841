"""Configs, the training loop, and what each part learns from."""
