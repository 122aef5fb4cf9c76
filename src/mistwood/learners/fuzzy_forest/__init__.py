"""The default forest."""
