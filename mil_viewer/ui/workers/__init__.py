"""Work that is kept off the GUI thread."""
