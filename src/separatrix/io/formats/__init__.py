"""From the bytes of each file format to a `Grid` of cells under a header."""
