"""The numerical tolerances that several solvers share."""

# The relative rounding error of an input value: spreadsheets keep 15 significant digits.
ROUNDING_TOLERANCE = 1e-15
# A column is collinear with others if regression on them leaves at most this fraction of its
# variance. Cross-products lose half the digits, so a smaller fraction cannot be computed reliably.
COLLINEARITY_TOLERANCE = 1e-10
