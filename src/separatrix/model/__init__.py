"""`FittedModel`: fitting one classifier and scoring cases with it."""
