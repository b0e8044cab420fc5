"""What every route shares, whichever protocol it speaks: the request, the guard, the problems and the threads."""
