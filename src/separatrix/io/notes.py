"""The marker for notes that disclose no case's values."""


class ShareableNote(str):
    """A note that names only columns, classes, row numbers and counts, so a report may show it."""
