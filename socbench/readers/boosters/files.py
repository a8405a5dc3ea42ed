"""A file that LightGBM or XGBoost has saved."""

import re
from codecs import BOM_UTF8
from pathlib import Path

from socbench.calculation.calculation import Calculation
from socbench.calculation.checks import check_calculation
from socbench.errors import InputError, SocbenchError
from socbench.files import DAMAGE, damaged
from socbench.readers.boosters.lightgbm_text import LightGBMText
from socbench.readers.boosters.xgboost_json import XGBoostJSON
from socbench.readers.building.assembly import assemble
from socbench.readers.building.builder import Builder

_LIGHTGBM, _XGBOOST, _BINARY = (re.compile(each) for each in (rb"tree\r?\n", rb'\{\s*"learner"', rb"\{L\0|binf"))


def read_booster_file(path: Path, content: bytes) -> Calculation | None:
    """None if it is no such file."""
    start = content[:100].removeprefix(BOM_UTF8).lstrip()
    if _BINARY.match(start):
        raise InputError(f"{path} is in XGBoost's binary format. Save the model under a name that ends in .json.")
    if not ((is_text := _LIGHTGBM.match(start)) or _XGBOOST.match(start)):
        return None
    try:
        model = LightGBMText(content.decode("utf-8-sig").replace("\r\n", "\n")) if is_text else XGBoostJSON(content)
        names, named = model.columns
        calculation = assemble(lambda build: model.outcome(build, build.inputs), Builder(names), named)
        check_calculation(calculation)
    except SocbenchError:
        raise
    except DAMAGE as error:
        raise damaged(str(path), f"a model of {'LightGBM' if is_text else 'XGBoost'}", error) from error
    return calculation
