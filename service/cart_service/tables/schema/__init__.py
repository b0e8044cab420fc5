"""What a table's columns are: inferred in training, and applied to later tables."""
