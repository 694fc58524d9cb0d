"""The user's own work on a slide."""
