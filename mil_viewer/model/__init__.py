"""Encoders, aggregators and their weights."""
