"""The scikit-learn classes, which validate and direct."""
