"""Solvers for the hinge loss and the logistic loss."""
