"""One tracked case, and how it compares with its pinned figures."""

import hashlib
from dataclasses import dataclass, field, fields
from math import isfinite
from typing import Any, get_type_hints

_ROUNDING = 1e-9
# Better by this many tolerances, and by no less than the floor, is worth a second look.
_SURPRISE, _LEAST_SURPRISE = 3, 0.05


def digest(*parts: bytes | str) -> str:
    return hashlib.sha256(b"".join(part.encode() if isinstance(part, str) else part for part in parts)).hexdigest()[:8]


@dataclass(frozen=True)
class Case:
    """`scoring` and `folds` define the figures. `model`, `rows` and `versions` only help to explain a change."""

    score: float
    soc: int
    scoring: str
    folds: str
    model: str
    rows: str
    versions: dict[str, str] = field(default_factory=dict)
    relative: bool = False  # whether the score's tolerance is a share of it, or points
    score_tolerance: float = 0.0
    soc_tolerance: float = 0.0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        for name, kind in _KINDS:
            value = getattr(self, name)
            if not isinstance(value, kind) or (isinstance(value, int | float) and not isfinite(value)):
                raise TypeError(f"{name} cannot be {value!r}")
        # Few digits keep a diff readable, and the last bits of a sum out of it.
        object.__setattr__(self, "score", float(f"{self.score:.6g}"))

    def pinned(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("score", "soc", "scoring", "folds", "model", "rows", "versions")}

    def gain(self, old: "Case") -> tuple[float, float]:
        """How much better the score is, and the size of its tolerance's unit."""
        return self.score - old.score, abs(old.score) if self.relative else 1.0

    def faults(self, old: "Case | None") -> list[str]:
        if old is None:
            return ["it has no baseline"]
        if redefined := changes(old, self, "scoring", "folds"):
            return [f"it was redefined, so its old figures mean nothing: {', '.join(redefined)}"]
        faults, (gain, unit) = [], self.gain(old)
        if -gain > self.score_tolerance * unit + _ROUNDING:
            tolerance = f"{100 * self.score_tolerance:g}{'%' if self.relative else ' points'}"
            faults.append(f"the score fell from {old.score:g} to {self.score:g}, beyond the tolerance of {tolerance}")
        if self.soc > old.soc * (1 + self.soc_tolerance) + _ROUNDING:
            faults.append(
                f"the count rose from {old.soc} to {self.soc}, beyond the tolerance of {100 * self.soc_tolerance:g}%"
            )
        return faults

    def is_surprisingly_good(self, old: "Case") -> bool:
        gain, unit = self.gain(old)
        return not self.faults(old) and gain > max(_SURPRISE * self.score_tolerance, _LEAST_SURPRISE) * unit + _ROUNDING

    def what_changed(self, old: "Case") -> list[str]:
        return version_changes(old.versions, self.versions) + changes(old, self, "model", "rows")


def version_changes(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [f"{name} {old.get(name)} → {new.get(name)}" for name in new | old if old.get(name) != new.get(name)]


def changes(old: Any, new: Any, *names: str) -> list[str]:
    return [
        f"{name} {getattr(old, name)} → {getattr(new, name)}"
        for name in names
        if getattr(old, name) != getattr(new, name)
    ]


_JSON_KINDS: dict[Any, Any] = {float: int | float, dict[str, str]: dict}
_KINDS = [(each.name, _JSON_KINDS.get(kind := get_type_hints(Case)[each.name], kind)) for each in fields(Case)]
