"""What a model that holds others can ask of each of them."""

from collections.abc import Sequence
from typing import Any

from socbench.readers.building.answers import decision_function_of, shares_of
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.registry import read_model, refuse


def read_members(members: Sequence[Any], build: Builder, features: Features) -> list[Outcome]:
    if len(members) > 1:
        build.shared(features)
    return [read_model(member, build, features) for member in members]


def member_shares(owner: Any, member: Any, outcome: Outcome, build: Builder) -> Features:
    if outcome.link is None:
        last = member[-1] if hasattr(member, "steps") else member
        raise refuse(owner, f"the probabilities of {type(last).__name__}")
    return shares_of(build, outcome)


def member_scores(owner: Any, member: Any, outcome: Outcome, build: Builder) -> Features:
    """Its `decision_function` if it has one, and else its probabilities."""
    if hasattr(member, "decision_function"):
        return decision_function_of(outcome)
    return member_shares(owner, member, outcome, build)
