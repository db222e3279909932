"""`simulate`: Okwonu's Monte Carlo comparison of methods."""
