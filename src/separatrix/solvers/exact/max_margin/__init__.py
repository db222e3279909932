"""Selects, among rules with equal loss, the one with the maximum margin."""
