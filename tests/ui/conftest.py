import pytest


@pytest.fixture(autouse=True)
def _application(qapp, qtbot):
    """With qtbot in use, an exception in any Qt slot fails the test."""
    qapp.setQuitOnLastWindowClosed(False)
