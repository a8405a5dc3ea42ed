"""Naive Bayes and quadratic discriminants: the class under which a row is likeliest."""

from typing import Any

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

from socbench.calculation.arrays import floats, ints
from socbench.readers.building.answers import by_highest
from socbench.readers.building.arithmetic import sum_of_squares
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import indicators
from socbench.readers.registry import model_reader
from socbench.readers.transforms import binarized


def _likeliest(build: Builder, model: Any, log_likelihoods: Features) -> Outcome:
    return by_highest(build, log_likelihoods, model.classes_, "softmax")


@model_reader.register
def _gaussian(model: GaussianNB, build: Builder, features: Features) -> Outcome:
    build.shared(features)
    distances: Features = []
    for means, variances in zip(floats(model.theta_), floats(model.var_), strict=True):
        spread = np.sqrt(2 * variances)
        distances += build.distances(build.scale(features, divide=spread), [means / spread])
    peaks = np.log(model.class_prior_) - np.log(2 * np.pi * floats(model.var_)).sum(axis=1) / 2
    return _likeliest(build, model, build.scale(distances, multiply=-1, add=peaks))


@model_reader.register
def _multinomial(model: MultinomialNB, build: Builder, features: Features) -> Outcome:
    return _likeliest(build, model, build.linear(features, model.feature_log_prob_, model.class_log_prior_))


@model_reader.register
def _complement(model: ComplementNB, build: Builder, features: Features) -> Outcome:
    return _likeliest(build, model, build.linear(features, model.feature_log_prob_))


@model_reader.register
def _bernoulli(model: BernoulliNB, build: Builder, features: Features) -> Outcome:
    if model.binarize is not None:
        features = binarized(build, features, model.binarize)
    absent = np.log(1 - np.exp(model.feature_log_prob_))
    scores = build.linear(features, model.feature_log_prob_ - absent, model.class_log_prior_ + absent.sum(axis=1))
    return _likeliest(build, model, scores)


@model_reader.register
def _categorical(model: CategoricalNB, build: Builder, features: Features) -> Outcome:
    one_hot: Features = []
    for feature, n_categories in zip(features, ints(model.n_categories_).tolist(), strict=True):
        codes = range(n_categories)
        one_hot += indicators(build.encode(feature, dict(zip(codes, codes, strict=True)), None), codes)
    return _likeliest(build, model, build.linear(one_hot, np.hstack(model.feature_log_prob_), model.class_log_prior_))


@model_reader.register
def _quadratic(model: QuadraticDiscriminantAnalysis, build: Builder, features: Features) -> Outcome:
    build.shared(features)
    distances, peaks = [], np.log(model.priors_) - floats([np.log(each).sum() for each in model.scalings_]) / 2
    for means, rotation, scalings in zip(model.means_, model.rotations_, model.scalings_, strict=True):
        whitening = floats(rotation / np.sqrt(2 * scalings)).T
        if build.fold:
            # A triangle gives the same lengths with half the products.
            whitening = floats(np.linalg.qr(whitening, mode="r"))
        distances.append(sum_of_squares(build, build.linear(features, whitening, -whitening @ means)))
    return _likeliest(build, model, build.scale(distances, multiply=-1, add=peaks))
