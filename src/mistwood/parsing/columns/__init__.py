"""Reading one column of a known kind."""
