"""Tables and settings as people save them, read as rows and records."""
