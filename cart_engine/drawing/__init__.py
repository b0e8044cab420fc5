"""A tree as a drawing: which nodes it shows, what each says, where they stand, and its SVG and DOT."""
