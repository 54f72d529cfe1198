"""Studies: reading a corpus batch by batch into a document of cited claims."""
