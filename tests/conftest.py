import pytest


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """No test reads or writes the user's own cache of data sets."""
    monkeypatch.setenv("SOCBENCH_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"
