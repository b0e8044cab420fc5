"""Tables as the engine takes them: frames become columns, and columns the matrix that trees read."""
