"""A folder of slides to get through."""
