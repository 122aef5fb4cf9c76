"""Table readers and the model file."""
