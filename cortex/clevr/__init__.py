"""All that knows CLEVR. The rest of the library finds it through `cortex.extensions`."""
