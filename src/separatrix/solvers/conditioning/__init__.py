"""Scaling the columns of a design matrix, and finding the linearly dependent ones."""
