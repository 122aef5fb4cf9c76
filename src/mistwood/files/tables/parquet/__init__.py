"""Parquet files, alone or as a folder."""
