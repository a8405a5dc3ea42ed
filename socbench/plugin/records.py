"""How records get from a test to pytest's controller: on the test's report, which xdist carries too."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pytest

from socbench.errors import InputError
from socbench.tracking.results import Record, Row, row_of

_PROPERTY = "socbench"


@dataclass(frozen=True)
class Remark(Record):
    """What the gate points out when the run ends, though it fails nothing."""

    section: ClassVar[str] = "remarks"
    text: str


@dataclass(frozen=True)
class NewAnswers(Record):
    """Answers to pin. They go to the baseline's folder, and never to results.json."""

    section: ClassVar[str] = "answers to pin"
    document: dict[str, Any]


def send_records(test: pytest.Item, *records: Record) -> None:
    for record in records:
        if not isinstance(record, Record):
            raise InputError(f"soc_record takes dataclasses that derive from Record, not a {type(record).__name__}.")
        test.user_properties.append((_PROPERTY, (record.section, row_of(record))))


def take_rows(report: pytest.TestReport) -> list[tuple[str, Row]]:
    """Each with its section. They are taken out of the report, or JUnit XML would repeat them all."""
    rows: list[Any] = [value for name, value in report.user_properties if name == _PROPERTY]
    report.user_properties = [each for each in report.user_properties if each[0] != _PROPERTY]
    # Each of a test's reports holds all that it has sent so far.
    return rows if report.when == "teardown" else []
