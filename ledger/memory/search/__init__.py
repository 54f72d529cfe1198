"""Finding what was said, done and learnt, from the words that someone asks in."""
