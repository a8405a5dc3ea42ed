import json
import os
import shutil
from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest
from databases import connection_to
from platformdirs import user_cache_path

from socbench import load, save, to_python
from socbench.cli import main
from socbench.learners.compiled.loading import loops
from socbench.learners.networks.training import Training


@pytest.fixture(scope="session", autouse=True)
def compiled_loops():
    """Compiled before any test, which would else get the notice among its errors, and lose its time limit."""
    with pytest.MonkeyPatch.context() as patch:
        # A process that a test starts finds them too, even with another home.
        patch.setenv("NUMBA_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR") or str(user_cache_path("socbench")))
        loops()
        yield


@pytest.fixture
def time_limit():
    """Seconds that only an endless fit outlasts. The other fits of such a test take a tenth of one."""
    return 10


@pytest.fixture
def hasty(monkeypatch):
    """Short lessons and little training, for tests that are not about how good a model is. Only in this process."""
    train = Training.train
    monkeypatch.setattr(Training, "train", lambda self, steps, regimen: train(self, steps // 20 + 1, regimen))
    monkeypatch.setattr("socbench.learners.lesson._ROWS_FOR_EACH", 10)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """No test reads or writes the user's own cache of data sets."""
    monkeypatch.setenv("SOCBENCH_DATA", str(tmp_path / "cache"))
    # Or a pytest that a test starts would take itself for a worker.
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def assert_faithful(tmp_path):
    """Check that a model's saved file and its Python export predict as it does."""

    def check(model, X):
        save(model, tmp_path / "faithful.json")
        loaded, module = load(tmp_path / "faithful.json"), {}
        exec(to_python(model), module)
        rows = np.asarray(X, dtype=object).tolist()
        assert hasattr(loaded, "predict_proba") == hasattr(model, "predict_proba") == ("predict_proba" in module)
        for method in ["predict", "predict_proba"] if "predict_proba" in module else ["predict"]:
            expected = np.asarray(getattr(model, method)(X))
            for answers in (getattr(loaded, method)(X), [module[method](row) for row in rows]):
                if expected.dtype.kind == "f":
                    np.testing.assert_allclose(answers, expected, rtol=1e-7, atol=1e-7)
                else:
                    assert list(answers) == expected.tolist()

    return check


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the command line in a scratch folder. Gives the exit status, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        return (main([str(each) for each in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def select(command):
    """Run a quick `select` on a frame whose last column is the target. Gives its JSON."""

    def run(frame, *arguments):
        frame.to_csv("table.csv", index=False)
        families = [] if "--families" in arguments else ["--families", "linear", "tree"]
        status, out, err = command(
            "select", "table.csv", "--target", frame.columns[-1], "--json", *families, *arguments
        )
        assert (status, err) == (0, "")
        return json.loads(out)

    return run


@pytest.fixture
def packed(monkeypatch):
    """The C packs every tree, however small, and in whole numbers has some splits at the top."""
    monkeypatch.setattr("socbench.exports.c.floating._MOST_NUMBERS_AS_IFS", 0)
    monkeypatch.setattr("socbench.exports.c.fixed._MOST_NUMBERS_AS_IFS", 0)
    monkeypatch.setattr("socbench.exports.c.trees._LEAST_UNDER_A_TOP", 16)


@pytest.fixture(scope="session")
def connect():
    """A connection to an engine by its name. Each is made once, when it is first asked for."""
    with ExitStack() as stack:
        yield cache(lambda engine: stack.enter_context(connection_to(engine)))


@pytest.fixture
def browse():
    """Open a page in Chromium. It must raise no error and ask for nothing from outside."""
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(viewport={"width": 400, "height": 800})
        events = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: events.append(happened))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request.url))

        def visit(path):
            page.goto(path.absolute().as_uri())
            assert not events
            assert page.evaluate("document.documentElement.scrollWidth") <= 400
            return page

        yield visit
