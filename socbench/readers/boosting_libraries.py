"""The estimators and boosters of LightGBM and XGBoost. Each is read from what it would save."""

import sys
from typing import Any

from sklearn.base import is_classifier

from socbench.readers.boosters.lightgbm_text import LightGBMText
from socbench.readers.boosters.xgboost_json import XGBoostJSON
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.precision import check_edges
from socbench.readers.registry import AWAITING_IMPORT, model_reader, refuse


def booster_names(model: Any) -> tuple[list[str] | None, int] | None:
    """Of a model of either library, the names of its columns if it has any, and their number."""
    booster = getattr(model, "_Booster", model)
    if _is_booster_of("lightgbm", booster):
        return booster.feature_name(), booster.num_feature()
    if _is_booster_of("xgboost", booster):
        return booster.feature_names, booster.num_features()
    return None


def _is_booster_of(library: str, model: Any) -> bool:
    return isinstance(model, getattr(sys.modules.get(library), "Booster", ()))


def _lightgbm_booster(booster: Any, build: Builder, features: Features) -> Outcome:
    return LightGBMText(booster.model_to_string()).outcome(build, features)


def _lightgbm(model: Any, build: Builder, features: Features) -> Outcome:
    if model.get_params().get("pred_early_stop"):
        raise refuse(model, "pred_early_stop")
    return LightGBMText(model.booster_.model_to_string()).outcome(build, features, getattr(model, "classes_", ()))


def _xgboost_booster(booster: Any, build: Builder, features: Features) -> Outcome:
    return XGBoostJSON(booster.save_raw("json")).outcome(build, features)


def _xgboost(model: Any, build: Builder, features: Features) -> Outcome:
    check_edges(model, build, features)
    estimator = {"_estimator_type": "classifier" if is_classifier(model) else "regressor", "missing": model.missing}
    return XGBoostJSON(model.get_booster().save_raw("json"), estimator).outcome(build, features)


def _register(library: Any, readers: dict[str, Any]) -> None:
    for name, reader in readers.items():
        # A reader of the user's own stays.
        if (kind := getattr(library, name)) not in model_reader.registry:
            model_reader.register(kind, reader)


AWAITING_IMPORT["lightgbm"] = lambda library: _register(
    library,
    {"Booster": _lightgbm_booster} | {f"LGBM{kind}": _lightgbm for kind in ("Classifier", "Regressor", "Ranker")},
)
AWAITING_IMPORT["xgboost"] = lambda library: _register(
    library,
    {"Booster": _xgboost_booster} | {f"XGB{kind}": _xgboost for kind in ("Classifier", "Regressor", "Ranker")},
)
