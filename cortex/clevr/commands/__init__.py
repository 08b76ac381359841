"""The commands about generated scenes and the bundled systems."""
