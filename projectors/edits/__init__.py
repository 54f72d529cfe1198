"""The edits that sessions made, in the hooks' SQLite file. `edit_index.py` keeps it current."""
