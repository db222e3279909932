import pytest


@pytest.fixture(scope="module")
def omit_figures():
    """Skip the drawing, which is most of the cost of saving a study. The reports' tests do it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("separatrix.report.plots.svg.render_svg", lambda figure: b"")
        yield
