"""Bags of features, and the cache that holds them."""
