"""What a value is: the notation, the schema of a table, and its cells."""
