"""Commands that score, judge and export."""
