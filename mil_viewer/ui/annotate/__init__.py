"""Drawing and editing annotations."""
