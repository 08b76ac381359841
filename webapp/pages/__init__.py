"""One module for each page: `prepare` gives its regions, and its commands are what its controls can ask for."""
