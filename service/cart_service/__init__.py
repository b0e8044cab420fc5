"""The HTTP service, its registry, its command line and its client."""
