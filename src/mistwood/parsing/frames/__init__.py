"""NumPy, pandas, polars and Arrow tables behind one interface."""
