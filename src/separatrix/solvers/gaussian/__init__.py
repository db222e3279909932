"""Class means, covariances and Mahalanobis distances."""
