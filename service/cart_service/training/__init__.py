"""A training, from the request to the stored version: submitting, inheriting, preparing and storing."""
