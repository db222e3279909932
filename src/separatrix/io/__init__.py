"""Reading tables into datasets, and writing output files atomically."""
