"""`validate`: the performance of a fitted rule on labeled cases that it has not seen."""
