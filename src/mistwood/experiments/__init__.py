"""Damage a table, evaluate a model, compare methods."""
