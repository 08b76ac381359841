"""What every page shares: the request, the header, and the chosen dataset and systems."""
