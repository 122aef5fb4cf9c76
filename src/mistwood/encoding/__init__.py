"""From cells to the arrays that trees read."""
