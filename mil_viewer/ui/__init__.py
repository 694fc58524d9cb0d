"""The window and its exports: the only package that imports Qt."""
