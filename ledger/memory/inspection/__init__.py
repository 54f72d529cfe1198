"""Read-only queries: views, SQL, single items and their evidence."""
