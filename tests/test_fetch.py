"""Pima may not be committed, so a made-up table stands in for it, under its own checksum."""

import gzip
from dataclasses import replace
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest

from socbench.cli import main
from socbench.data import fetch
from socbench.data.datasets import DATASETS
from socbench.errors import InputError, MissingDatasetError

VALUES = np.array([[6, 150, 70, 30, 0, 33.1, 0.612, 51, 1], [1, 80, 60, 20, 0, 26.2, 0.3, 30, 0]])
CSV = "6,150,70,30,0,33.1,0.612,51,1\n1,80,60,20,0,26.2,0.3,30,0\n"
ARFF = "% 1. Title\n@relation x\n@data\n" + CSV.replace(",1\n", ",tested_positive\n").replace(
    ",0\n", ",tested_negative\n"
)


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setitem(fetch.SOURCES, "pima", replace(fetch.SOURCES["pima"], checksum=fetch._checksum(VALUES)))


def fetch_text(text, tmp_path):
    (tmp_path / "download").write_bytes(text.encode())
    return main(["fetch", "pima", "--from", str(tmp_path / "download")])


def cached():
    return np.column_stack(DATASETS["pima"].load())


@pytest.mark.parametrize("text", [ARFF, CSV, "\ufeff" + CSV, "a,b,c,d,e,f,g,h,Outcome\r\n" + CSV.replace("\n", "\r\n")])
def test_every_form_gives_the_same_table(text, tmp_path, capsys):
    assert fetch_text(text, tmp_path) == 0
    assert "consent" in capsys.readouterr().out
    np.testing.assert_array_equal(cached(), VALUES)


@pytest.mark.parametrize("text", [ARFF[:-9], CSV.replace("150", "151"), CSV[:30], "", "<html>404</html>", "1\n2,3\n"])
def test_wrong_file_is_refused_and_nothing_changes(text, tmp_path, empty_cache, capsys):
    assert fetch_text(text, tmp_path) == 2
    assert "download" in capsys.readouterr().err
    assert not empty_cache.exists()
    assert (fetch_text(CSV, tmp_path), fetch_text(text, tmp_path)) == (0, 2)
    assert [path.name for path in empty_cache.iterdir()] == ["pima.npz"]
    np.testing.assert_array_equal(cached(), VALUES)


@pytest.mark.parametrize(
    "layout",
    [["{0}-{1}.gz"], ["{0}.{1}", "{0}-{1}/{0}-{1}"], ["{0}-{1}/{0}.{1}"], ["{0}.{1}", "{0}-{1}/notes.txt"]],
    ids=["packed", "beside folders", "in folders", "beside other folders"],
)
def test_mnist_however_its_archive_is_laid_out(layout, tmp_path, monkeypatch):
    rows = np.random.default_rng(0).integers(0, 10, (4, 785), dtype=np.uint8)
    monkeypatch.setitem(fetch.SOURCES, "mnist", replace(fetch.SOURCES["mnist"], checksum=fetch._checksum(rows)))
    for part, own in (("train", rows[:3]), ("t10k", rows[3:])):
        images, labels = bytes(16) + own[:, :-1].tobytes(), bytes(8) + own[:, -1].tobytes()
        for kind, ending, content in (("images", "idx3-ubyte", images), ("labels", "idx1-ubyte", labels)):
            for pattern in layout:
                path = tmp_path / "archive" / pattern.format(f"{part}-{kind}", ending)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    assert main(["fetch", "mnist", "--from", str(tmp_path / "archive")]) == 0
    np.testing.assert_array_equal(fetch.read_fetched("mnist"), rows)


def test_openml_gives_the_same_table(monkeypatch):
    frame = pd.DataFrame(VALUES[:, :-1]).assign(label=pd.Categorical(["tested_positive", "tested_negative"]))
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda **_: SimpleNamespace(frame=frame))
    assert main(["fetch", "pima"]) == 0
    np.testing.assert_array_equal(cached(), VALUES)


def test_no_network_names_the_other_route(monkeypatch, capsys):
    def offline(**_):
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    assert main(["fetch", "pima"]) == 2
    assert "--from PATH" in capsys.readouterr().err


def test_missing_and_damaged_cache_name_the_command(tmp_path, empty_cache):
    with pytest.raises(MissingDatasetError, match="socbench fetch pima"):
        cached()
    fetch_text(CSV, tmp_path)
    (empty_cache / "pima.npz").write_bytes((empty_cache / "pima.npz").read_bytes()[:-30])
    with pytest.raises(InputError, match=r"damaged.*socbench fetch pima"):
        cached()
