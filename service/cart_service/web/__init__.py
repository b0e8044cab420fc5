"""What every route shares, whichever protocol it speaks: the request, the guard and the problem answers."""
