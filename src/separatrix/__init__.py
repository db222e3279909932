"""Discriminant analysis with provably fewest errors and honest intervals."""

import lazy_loader

__version__ = "0.2.0"

# Exports are declared in __init__.pyi and imported on first access, so that the command starts
# without NumPy or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
