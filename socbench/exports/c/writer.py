"""What the writers of all three precisions have in common: large trees are packed."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence

from socbench.calculation.arrays import Ints
from socbench.calculation.steps import Step
from socbench.calculation.trees import Trees
from socbench.exports.c.tables import TableWriter
from socbench.exports.c.trees import PackedTrees


class CWriter(TableWriter):
    @abstractmethod
    def calculate(self, steps: Sequence[Step], scores: Ints, refusal: str) -> None:
        """Take in the row, and get those scores or return the refusal."""

    @abstractmethod
    def write_probabilities(self) -> None:
        """From their scores into `out`."""

    @abstractmethod
    def is_small(self, step: Trees) -> bool:
        """Whether the trees are written as `if`s."""

    @abstractmethod
    def inputs_of(self, step: Step, name: str) -> tuple[str, Mapping[int, int]]:
        """An array that holds what the step reads, and the place of each value in it."""

    @abstractmethod
    def may_be_empty(self, step: Step) -> Collection[int]:
        """Those of the values that the step reads."""

    def write_trees(self, step: Trees, name: str) -> None:
        if self.is_small(step):
            super().write_trees(step, name)
            return
        x, places = self.inputs_of(step, name)
        out_type = self.language.type_of(self.start_from(name, step.outputs, step.base))
        walk = self.language.own_name(f"walk_{name[1:]}")
        if walk not in self.definitions:
            parameters = {"x": f"const {self.language.cell}", "out": out_type}
            with self.function_of(walk, parameters):
                PackedTrees(self, step, places, self.may_be_empty(step)).write_walk(walk, out_type)
        self.call(walk, x=x, out=self.as_array(step.outputs, name))
