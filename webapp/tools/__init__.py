"""The tools of Compare. Each is one module here, and one template of its name."""
