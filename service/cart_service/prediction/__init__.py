"""Choosing a subtree, answering with it, and looking into it."""
