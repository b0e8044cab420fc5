"""Who may do what, and the decisions about what serves."""
