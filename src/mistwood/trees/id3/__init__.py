"""The fuzzy ID3 tree."""
