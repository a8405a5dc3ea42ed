"""A sample of a model's answers, in a form that can be committed: only who has a row can read the answer to it."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from socbench.errors import InputError

# A share of fewer rows than this says little. Of a small table, half will do.
_LEAST_COMPARED = 100
# Answers are kept in single precision.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Answers:
    """`samples` has, for each way of knowing a row again, the answers by the rows' hashes. A class is a number."""

    samples: Mapping[str, Mapping[int, float]]
    error: float | None = None  # a regression's mean absolute error
    centre: float = 0.0  # is taken off before rounding, or a large offset would leave no digits

    def document(self) -> dict[str, Any]:
        samples = {}
        for way, answers in self.samples.items():
            tags, masks = _tags_and_masks(answers)
            entries = np.column_stack([tags, _single(answers, self.centre).view("<u4") ^ masks]).astype("<u4")
            samples[way] = base64.b64encode(entries[np.argsort(tags, kind="stable")].tobytes()).decode()
        return {"error": self.error, "centre": self.centre, "samples": samples}

    def share_changed(self, pinned: Mapping[str, Any], tolerance: float) -> float:
        """Of the rows that the pinned document has too. `tolerance` is a share of its error."""
        old, new = max((self._paired(pinned, way) for way in self.samples), key=lambda pair: len(pair[0]))
        n_pinned = min(len(_entries(text)) for text in pinned["samples"].values())
        if len(old) < min(_LEAST_COMPARED, n_pinned / 2):
            raise InputError(
                f"only {len(old)} of the {n_pinned} rows whose answers are pinned are among these rows. "
                "A row is known by its cells, or by its place while all the targets are the same"
            )
        if pinned["error"] is None:
            return float(np.mean(new != old))
        return float(np.mean(~np.isclose(new, old, rtol=_ROUNDING, atol=tolerance * pinned["error"])))

    def _paired(self, pinned: Mapping[str, Any], way: str) -> tuple[Any, Any]:
        entries, (tags, masks) = _entries(pinned["samples"][way]), _tags_and_masks(self.samples[way])
        _, theirs, ours = np.intersect1d(entries[:, 0], tags, return_indices=True)
        return (entries[theirs, 1] ^ masks[ours]).view("<f4"), _single(self.samples[way], pinned["centre"])[ours]


def _tags_and_masks(answers: Mapping[int, float]) -> tuple[Any, Any]:
    """Two halves of a hash that cannot be undone. The tag is stored, to find the row by. The mask never is."""
    hashes = b"".join(hashlib.blake2b(row.to_bytes(8, "little"), digest_size=8).digest() for row in answers)
    tags, masks = np.frombuffer(hashes, "<u4").reshape(-1, 2).T
    return tags, masks


def _single(answers: Mapping[int, float], centre: float) -> Any:
    return (np.array(list(answers.values())) - centre).astype("<f4")


def _entries(text: str) -> Any:
    return np.frombuffer(base64.b64decode(text), "<u4").reshape(-1, 2)
