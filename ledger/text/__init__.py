"""Words, tokens and Markdown. Nothing here knows about events."""
