"""Our own systems, which are in none of the papers."""
