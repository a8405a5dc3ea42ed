"""Transformers that give categories and bins their numbers."""

from typing import Any

import numpy as np
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from socbench.calculation.schema import Label
from socbench.readers.building.assembly import plain_labels
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Feature, before_single_precision, indicators
from socbench.readers.building.precision import check_edges, slack
from socbench.readers.registry import refuse, step_reader


def _categories(encoder: Any, place: int) -> list[Label]:
    categories = plain_labels(encoder.categories_[place], f"{type(encoder).__name__}'s category")
    if categories.count(None) > 1:
        raise refuse(encoder, "both None and NaN as categories")
    return categories


def _groups(encoder: Any, place: int) -> tuple[dict[Label, float], int | None]:
    """Each category's number, and the one that the rare categories share, if there are any."""
    categories = _categories(encoder, place)
    infrequent = getattr(encoder, "infrequent_categories_", None)
    rare = set() if infrequent is None or infrequent[place] is None else set(plain_labels(infrequent[place]))
    numbers = {category: n for n, category in enumerate(each for each in categories if each not in rare)}
    return {each: numbers.get(each, len(numbers)) for each in categories}, len(numbers) if rare else None


@step_reader.register
def _ordinal(encoder: OrdinalEncoder, build: Builder, features: Features) -> Features:
    other = encoder.unknown_value if encoder.handle_unknown == "use_encoded_value" else None
    encoded: Features = []
    for place, feature in enumerate(features):
        numbers, rare = _groups(encoder, place)
        # NaN comes last and has a number of its own. None is an ordinary category.
        if (last := encoder.categories_[place][-1]) != last:
            if rare is not None and numbers[None] < rare:
                numbers = {each: min(number, rare - 1) for each, number in numbers.items()}
            numbers[None] = encoder.encoded_missing_value
        encoded.append(build.encode(feature, numbers, other))
    return encoded


@step_reader.register
def _one_hot(encoder: OneHotEncoder, build: Builder, features: Features) -> Features:
    encoded: Features = []
    for place, feature in enumerate(features):
        numbers, rare = _groups(encoder, place)
        other = None if encoder.handle_unknown == "error" else -1
        if rare is not None and encoder.handle_unknown not in ("error", "ignore"):
            if encoder.handle_unknown == "warn":
                # What it does with them changed between releases.
                raise refuse(encoder, "handle_unknown='warn' and infrequent categories")
            other = rare
        wanted = set(numbers.values())
        if encoder.drop_idx_ is not None and encoder.drop_idx_[place] is not None:
            wanted.remove(list(numbers.values())[encoder.drop_idx_[place]])
        encoded += indicators(build.encode(feature, numbers, other), sorted(wanted))
    build.is_sparse = encoder.sparse_output
    return encoded


@step_reader.register
def _by_target(encoder: TargetEncoder, build: Builder, features: Features) -> Features:
    """Of many classes, each column gives a number for each."""
    means, encoded = np.atleast_1d(encoder.target_mean_).tolist(), list[Feature]()
    for number, values in enumerate(encoder.encodings_):
        place, which = divmod(number, len(means))
        codes = dict(zip(_categories(encoder, place), values.tolist(), strict=True))
        encoded.append(build.encode(features[place], codes, means[which]))
    return encoded


@step_reader.register
def _bins(step: KBinsDiscretizer, build: Builder, features: Features) -> Features:
    check_edges(step, build, features)
    encoded: Features = []
    for feature, edges in zip(features, step.bin_edges_, strict=True):
        # A value on an edge belongs to the upper bin.
        limits = np.nextafter(edges.astype(float), -np.inf)
        # Rounding to single precision takes the last bits away by itself.
        limits = before_single_precision(limits) if step.dtype is np.float32 else limits - slack(build, feature, edges)
        number = build.bins(feature, limits[1:-1])
        encoded += [number] if step.encode == "ordinal" else indicators(number, np.arange(len(edges) - 1))
    build.is_sparse = step.encode == "onehot"
    return encoded
