"""Who may do what, uploads, the API and the Space."""
