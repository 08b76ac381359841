"""The matcher: our own model, which matches the sentences of the two images. It is in no paper."""
