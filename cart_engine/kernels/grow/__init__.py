"""Growing one tree to full size. `growth.py` is the loop, and `search.py` chooses each node's split."""
