"""Metrics, significance, claims and verdicts, faithfulness and notes. Nothing here needs torch."""
