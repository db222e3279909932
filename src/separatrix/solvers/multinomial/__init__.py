"""Ridge-penalized multinomial logistic regression, on NumPy and BLAS."""
