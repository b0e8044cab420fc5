"""What the server and its client must agree on. Nothing here imports either of them, numpy or Numba."""
