"""From the leaves that a row reaches to an answer."""
