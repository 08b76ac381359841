"""Probes change a system's input and run it again."""
