"""The ways to look: views, SQL, single items and their evidence."""
