"""Jobs on a Ray cluster, and data and run folders that live elsewhere."""
