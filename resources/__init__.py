"""Files that ship inside the wheel."""
