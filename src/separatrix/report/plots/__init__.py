"""Functions that draw on Matplotlib axes. Importing them does not import Matplotlib."""
