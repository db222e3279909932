"""`describe`: the classical discriminant analysis tables."""
