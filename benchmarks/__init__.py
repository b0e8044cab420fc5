"""The product and its peers, measured in one run on the same cores and data."""
