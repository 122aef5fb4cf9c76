"""A model, and what a table says of it, as one HTML page."""
