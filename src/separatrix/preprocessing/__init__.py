"""Variable subsets, encoding and transformation of the predictors."""
