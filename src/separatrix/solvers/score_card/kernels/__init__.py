"""The compiled steps of the score-card search."""
