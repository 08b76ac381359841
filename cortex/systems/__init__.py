"""All that captions a pair, how each is loaded, and the one runner that calls them."""
