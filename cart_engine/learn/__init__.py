"""From a table and settings to a model."""
