"""The RLID3 tree."""
