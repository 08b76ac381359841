"""Image files as upright RGB, and laying one photo over another."""
