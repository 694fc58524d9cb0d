"""Folders, settings and safe writes."""
