"""What a trained model is made of: its trees, its pruning sequence, and its nodes in the user's own terms."""
