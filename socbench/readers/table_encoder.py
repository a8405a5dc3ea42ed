"""The encoder in front of the named families. Its columns are the calculation's own."""

from dataclasses import fields, replace

import numpy as np

from socbench.calculation.schema import Column
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Feature, Lookup, Number
from socbench.readers.registry import refuse, step_reader
from socbench.tables.encoding import TableEncoder


@step_reader.register
def _table(encoder: TableEncoder, build: Builder, features: Features) -> Features:
    columns = [_declared(encoder, build, *pair) for pair in zip(encoder.columns_, features, strict=True)]
    fills = [column.stand_in if column.may_be_empty else None for column in encoder.columns_]
    parts = [build.calendar_part(build.fill([columns[n]], [fills[n]])[0], part) for n, part in encoder.parts]
    for place in encoder.hidden:
        columns[place] = Number.constant(columns[place].slot, 0.0)
    return [*columns, *parts]


def _declared(encoder: TableEncoder, build: Builder, column: Column, feature: Feature) -> Feature:
    if getattr(feature, "fill", None) is not None:
        if column.categories is not None:
            raise refuse(encoder, "an imputer of categories before it")
        # The imputer's value takes the place of the stand-in.
        column = replace(column, may_be_empty=True)
    build.declare(feature, **{each.name: getattr(column, each.name) for each in fields(Column) if each.name != "name"})
    return feature if column.categories is None else Lookup.of(feature.slot, np.arange(float(column.n_codes)))
