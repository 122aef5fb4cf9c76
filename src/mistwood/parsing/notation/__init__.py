"""From the text of one numeric cell, such as `<0.05`, to what it means."""
