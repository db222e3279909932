"""`separability`: the variable subsets that separate the classes."""
