"""Generated scenes: their layout, the ray tracer, and the folders that hold them."""
