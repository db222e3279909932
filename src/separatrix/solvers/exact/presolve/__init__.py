"""Reduces a problem, and maps it to the coordinates in which the search works."""
