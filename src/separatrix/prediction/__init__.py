"""`predict`: a fitted model applied to a table of new cases."""
