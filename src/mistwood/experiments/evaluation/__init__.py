"""`evaluate`: scoring one model."""
