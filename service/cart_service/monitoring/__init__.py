"""Life after promotion: outcomes, drift, and whether an alias still serves the right subtree."""
