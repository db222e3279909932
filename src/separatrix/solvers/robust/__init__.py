"""The minimum covariance determinant (MCD) estimator."""
