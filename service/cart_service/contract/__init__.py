"""What the server and its client must agree on. Nothing here imports either of them, or the engine."""
