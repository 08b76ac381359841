"""The caches in memory and on disk, their digests, and SQLite."""
