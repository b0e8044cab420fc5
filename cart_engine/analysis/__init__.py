"""Judging a subtree on rows, and saying why it answers as it does."""
