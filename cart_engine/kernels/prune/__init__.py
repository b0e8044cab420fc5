"""Finding a tree's pruning sequence, and scoring all its steps at once."""
