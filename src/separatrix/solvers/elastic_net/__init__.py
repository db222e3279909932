"""Elastic-net logistic regression for a batch of weight vectors over one design matrix."""
