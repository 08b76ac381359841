"""Datasets as they are downloaded: folders of known shapes, and tables."""
