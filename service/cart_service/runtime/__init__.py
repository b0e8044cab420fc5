"""What one process holds: its database, the loaded models that it chooses from, its leases and its metrics."""
