"""Using a chosen subtree: answering with it, recording the answers, scoring it and looking into it."""
