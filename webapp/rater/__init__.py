"""The page on which people rate a blind comparison."""
