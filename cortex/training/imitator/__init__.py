"""Training the bundled backbone."""
