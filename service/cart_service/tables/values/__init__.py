"""From cells to values: numbers, dates, times and levels."""
