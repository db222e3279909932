"""`compare`: methods on variable subsets, evaluated by resampling."""
