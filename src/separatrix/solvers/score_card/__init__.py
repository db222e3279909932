"""The exact search for a score card: a few items, small integer points and one threshold.

A support is the set of items on a card, and a scan searches supports of one size. An allowance is
the most error weight that a required sensitivity or specificity permits in one class.
"""
