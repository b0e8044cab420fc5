"""What every route shares, whichever protocol it speaks: the request, the guard, the answers and the threads."""
