"""The path from a slide to its result."""
