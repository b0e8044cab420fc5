"""What one process holds: its database, its loaded models, its briefly trusted look-ups and its metrics."""
