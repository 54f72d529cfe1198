"""Two runs side by side: what the later one gained, lost and reworded, and at what cost."""
