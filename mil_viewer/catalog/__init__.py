"""Everything about a model but its weights."""
