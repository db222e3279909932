"""Performance measures and their confidence intervals."""
