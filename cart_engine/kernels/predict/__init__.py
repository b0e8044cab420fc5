"""Taking rows down the trees. `routing.py` is the one rule, and `descent.py` the fast way to follow it."""
