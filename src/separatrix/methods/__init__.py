"""The method registry, and one module of fit functions for each method family."""
