"""What a table is once it has been read: its schema, its cells and its labels."""
