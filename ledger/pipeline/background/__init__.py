"""Having the model read coding sessions as they end, within a daily cap."""
