"""The default forest's features: normal scores, indicators and projections."""
