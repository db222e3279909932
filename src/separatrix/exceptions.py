"""The errors that users can act on. The command prints their message and exits with status 2."""

from collections.abc import Sequence


class SeparatrixError(Exception):
    """Base class of the errors that separatrix raises deliberately.

    Examples
    --------
    >>> from separatrix import InputError, SeparatrixError
    >>> issubclass(InputError, SeparatrixError)
    True
    """


class InputError(SeparatrixError, ValueError):
    """The data, a file or a parameter is invalid; the message names the cause.

    Examples
    --------
    >>> from separatrix import FisherLDF, InputError
    >>> try:
    ...     FisherLDF().fit([[1.0], [2.0]], ["a", "a"])
    ... except InputError as error:
    ...     print("only one class" in str(error))
    True
    """


class NotSeparableError(InputError):
    """No linear rule separates the classes.

    Attributes
    ----------
    cases : tuple of int
        The rows of a set of cases that no linear rule classifies correctly.

    Examples
    --------
    >>> from separatrix import HardMarginSVM, NotSeparableError
    >>> try:
    ...     HardMarginSVM().fit([[1.0], [2.0], [3.0]], ["a", "b", "a"])
    ... except NotSeparableError as error:
    ...     print(error.cases)
    (0, 1, 2)
    """

    def __init__(self, message: str, cases: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.cases = tuple(cases)
