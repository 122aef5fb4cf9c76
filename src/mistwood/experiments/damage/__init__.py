"""`degrade`: making a table worse."""
