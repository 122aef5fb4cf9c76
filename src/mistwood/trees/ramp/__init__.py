"""The default forest's tree: two-way splits with ramps."""
