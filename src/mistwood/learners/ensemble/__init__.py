"""What the two fuzzy forests share: fitting, out-of-bag votes and updates."""
