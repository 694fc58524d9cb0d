"""Aggregators, one file each."""
