"""From a user's table to a schema and cells."""
