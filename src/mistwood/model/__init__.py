"""A training set, a fitted model, and what an incremental model keeps."""
