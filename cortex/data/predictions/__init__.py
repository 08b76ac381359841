"""Files of another model's captions and maps."""
