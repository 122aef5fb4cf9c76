"""Deciding what each column is, from its cells and from declarations."""
