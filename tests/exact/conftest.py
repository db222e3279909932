import pytest

from tests.exact.helpers import force_cones, force_fractional_packing


@pytest.fixture(params=["greedy", "fractional", "cones"])
def each_search(request, monkeypatch):
    """Run the test with each search strategy, whatever the size of its table."""
    if request.param == "fractional":
        force_fractional_packing(monkeypatch)
    else:
        force_cones(monkeypatch, request.param == "cones")
