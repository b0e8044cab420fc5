"""A model as checked bytes, and the fingerprint of what it has learnt."""
