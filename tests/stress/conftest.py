import pytest

from tests.stress.rig import Rig


@pytest.fixture
def rig(imprint, monkeypatch):
    monkeypatch.setenv("IMPRINT_SECRET", "dummy")
    yield (rig := Rig(imprint))
    rig.stop()
