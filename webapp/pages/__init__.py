"""One module for each page: `render` gives its regions, and COMMANDS are what its controls can ask for."""
