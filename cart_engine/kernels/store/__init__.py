"""Writing a tree as bits and reading it back, and checking what was read."""
