"""Commands that train, import and publish systems."""
