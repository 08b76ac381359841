"""What the wrong captions of a split have in common, and why each failed."""
