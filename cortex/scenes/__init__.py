"""Generated CLEVR-like scenes: layout, renderer, captions."""
