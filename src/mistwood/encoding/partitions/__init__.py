"""The features of multiway trees: memberships in fuzzy sets."""
