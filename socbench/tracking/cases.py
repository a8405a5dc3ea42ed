"""One tracked case, and how it compares with its pinned figures."""

import hashlib
from dataclasses import MISSING, dataclass, field, fields, replace
from math import isfinite
from typing import Any, ClassVar, Self, get_type_hints

from socbench.tracking.parameters import model_changes
from socbench.tracking.results import Record

_ROUNDING = 1e-9
# Better by this many tolerances, and by no less than the floor, is worth a second look.
_SURPRISE, _LEAST_SURPRISE = 3, 0.05
_PINNED = ("score", "soc", "size", "scoring", "folds", "model", "rows", "versions", "plugins", "noise", "answers")
_TOLERANCES = ("score_tolerance", "soc_tolerance", "size_tolerance", "max_changed")


def digest(*parts: bytes | str) -> str:
    return hashlib.sha256(b"".join(part.encode() if isinstance(part, str) else part for part in parts)).hexdigest()[:8]


@dataclass(frozen=True)
class CaseLimits:
    """The lowest score, and the highest count and size, that pass. None where no such figure is pinned."""

    score: float
    soc: float | None
    size: float | None


@dataclass(frozen=True)
class Case:
    """`scoring` and `folds` define the figures. `model`, `rows` and `versions` only help to explain a change."""

    score: float
    soc: int | None  # None for an estimator without a reader
    scoring: str
    folds: str
    model: str
    rows: str
    versions: dict[str, str] = field(default_factory=dict)
    relative: bool = False  # whether the score's tolerance is a share of it, or points
    score_tolerance: float = 0.0
    soc_tolerance: float = 0.0
    seconds: float = 0.0
    size: int | None = None
    size_tolerance: float = 0.0
    mean_of: str = ""  # what the count and the size are means of, such as "its 16 choices"
    plugins: list[str] = field(default_factory=list)  # the modules without which the case does not exist
    noise: float | None = None  # the score's tolerance, where it was measured for pinning
    answers: str = ""  # the name of the file that would hold its answers
    changed: float | None = None  # the share of them that differed from those pinned at the time
    max_changed: float | None = None

    def __post_init__(self) -> None:
        for name, kind in _KINDS:
            value = getattr(self, name)
            if not isinstance(value, kind) or (isinstance(value, int | float) and not isfinite(value)):
                raise TypeError(f"{name} cannot be {value!r}")
        # Few digits keep a diff readable, and the last bits of a sum out of it.
        object.__setattr__(self, "score", float(f"{self.score:.6g}"))

    def pinned(self) -> dict[str, Any]:
        """What the baseline keeps."""
        stored = self.stored()
        return {name: stored[name] for name in _PINNED if name in stored}

    def stored(self) -> dict[str, Any]:
        """The fields that are not at their defaults. `Case(**stored)` gives the case back."""
        return {name: value for name, _ in _KINDS if (value := getattr(self, name)) != _DEFAULTS[name]}

    def called(self, figure: str) -> str:
        """The words for its "count" or its "size", such as "mean count of its 16 choices"."""
        return f"mean {figure} of {self.mean_of}" if self.mean_of else figure

    def with_tolerances_of(self, other: "Case") -> Self:
        return replace(self, **{name: getattr(other, name) for name in _TOLERANCES})

    def limits(self, pinned: "Case") -> CaseLimits:
        """This case's tolerances, around the pinned figures."""
        return CaseLimits(
            pinned.score - self.score_tolerance * self._tolerance_unit(pinned),
            None if pinned.soc is None else pinned.soc * (1 + self.soc_tolerance),
            None if pinned.size is None else pinned.size * (1 + self.size_tolerance),
        )

    def _tolerance_unit(self, pinned: "Case") -> float:
        return abs(pinned.score) if self.relative else 1.0

    def faults(self, old: "Case | None") -> list[str]:
        if old is None:
            return ["it has no baseline"]
        if redefined := changes(old, self, "scoring", "folds"):
            return [f"it was redefined, so its old figures mean nothing: {', '.join(redefined)}"]
        faults, limits = [], self.limits(old)
        if self.score < limits.score - _ROUNDING:
            tolerance = f"{100 * self.score_tolerance:g}{'%' if self.relative else ' points'}"
            faults.append(f"the score fell from {old.score:g} to {self.score:g}, beyond the tolerance of {tolerance}")
        if self.soc is None and old.soc is not None:
            faults.append(f"the {self.called('count')} was {old.soc}, and now it cannot be counted")
        for figure, was, now, limit, share in (
            ("count", old.soc, self.soc, limits.soc, self.soc_tolerance),
            ("size", old.size, self.size, limits.size, self.size_tolerance),
        ):
            if now is not None and limit is not None and now > limit + _ROUNDING:
                faults.append(
                    f"the {self.called(figure)} rose from {was} to {now}, beyond the tolerance of {100 * share:g}%"
                )
        return faults + self._faults_of_answers(old)

    def _faults_of_answers(self, old: "Case") -> list[str]:
        if self.max_changed is None or self.answers in ("", old.answers):
            return []
        if not old.answers:
            return ["its answers are not pinned"]
        if self.changed is None:
            return ["its answers were not compared with the pinned ones"]
        if self.changed > self.max_changed + _ROUNDING:
            return [f"{100 * self.changed:.3g}% of its answers changed, over max_changed={100 * self.max_changed:g}%"]
        return []

    def is_surprisingly_good(self, old: "Case") -> bool:
        usual_gain = max(_SURPRISE * self.score_tolerance, _LEAST_SURPRISE) * self._tolerance_unit(old)
        return not self.faults(old) and self.score - old.score > usual_gain + _ROUNDING

    def what_changed(self, old: "Case") -> list[str]:
        versions = version_changes(old.versions, self.versions)
        return versions + model_changes(old.model, self.model) + changes(old, self, "rows")


@dataclass(frozen=True)
class MeasuredCase(Case, Record):
    """A case with its key, as a run records it."""

    section: ClassVar[str] = "cases"
    case: str = field(kw_only=True)


def version_changes(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [f"{name} {old.get(name)} → {new.get(name)}" for name in new | old if old.get(name) != new.get(name)]


def changes(old: Any, new: Any, *names: str) -> list[str]:
    return [
        f"{name} {getattr(old, name)} → {getattr(new, name)}"
        for name in names
        if getattr(old, name) != getattr(new, name)
    ]


_JSON_KINDS: dict[Any, Any] = {
    float: int | float,
    float | None: int | float | None,
    dict[str, str]: dict,
    list[str]: list,
}
_KINDS = [(each.name, _JSON_KINDS.get(kind := get_type_hints(Case)[each.name], kind)) for each in fields(Case)]
_DEFAULTS = {
    each.name: each.default_factory() if each.default_factory is not MISSING else each.default for each in fields(Case)
}
