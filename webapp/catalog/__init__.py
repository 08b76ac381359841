"""The datasets, systems and prediction files on offer."""
