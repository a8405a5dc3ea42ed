"""Multi-layer perceptrons."""

from typing import Any

from sklearn.neural_network import MLPClassifier, MLPRegressor

from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.linear import check_single_label
from socbench.readers.registry import model_reader


@model_reader.register(MLPClassifier | MLPRegressor)
def _mlp(model: Any, build: Builder, features: Features) -> Outcome:
    check_single_label(model)
    for layer, (weights, bias) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        if layer and model.activation != "identity":
            features = build.apply({"logistic": "sigmoid"}.get(model.activation, model.activation), features)
        features = build.linear(features, weights.T, bias)
    if isinstance(model, MLPClassifier):
        return Outcome(features, model.classes_, "softmax" if len(features) > 1 else "sigmoid")
    return Outcome(build.apply("exp", features) if model.out_activation_ == "exp" else features)
