"""What makes a page work."""
