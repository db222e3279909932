"""What the first run compiles ahead of its use must be what a fit then calls."""

import separatrix
from separatrix.cli.compilation import compile_search
from separatrix.solvers.exact.kernels.search import advance_search


def test_search_is_compiled_for_the_signature_that_fits_use():
    compile_search()
    assert advance_search.signatures
    separatrix.RevisedIPOLDF().fit(*separatrix.load_dataset("iris"))
    assert len(advance_search.signatures) == 1
