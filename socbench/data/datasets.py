"""The suite's data sets. A new one is one more entry in DATASETS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Literal

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from socbench.data.fetch import read_fetched

Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class Dataset:
    title: str
    task: Task
    read: Callable[[], pd.DataFrame]
    target: str = "target"
    unused: tuple[str, ...] = ()

    def load(self) -> tuple[pd.DataFrame, pd.Series]:
        """The columns and the target, in the source's row order."""
        table = self.read()
        return table.drop(columns=[self.target, *self.unused]), table[self.target]


def _bundled(name: str) -> pd.DataFrame:
    with (files("socbench.data") / "bundled" / name).open("rb") as file:
        return pd.read_csv(file)


DATASETS = {
    "servo": Dataset("Servo", "regression", partial(_bundled, "servo.csv"), "class"),
    "auto_mpg": Dataset("Auto MPG", "regression", partial(_bundled, "auto_mpg.csv"), "mpg", ("car_name",)),
    "forest_fires": Dataset("Forest Fires", "regression", partial(_bundled, "forest_fires.csv"), "area"),
    "iris": Dataset("Iris", "classification", lambda: load_iris(as_frame=True).frame),
    "digits": Dataset("Digits", "classification", lambda: load_digits(as_frame=True).frame),
    "pima": Dataset("Pima", "classification", partial(read_fetched, "pima"), "diabetes"),
    "breast_cancer": Dataset("Breast cancer", "classification", lambda: load_breast_cancer(as_frame=True).frame),
}
