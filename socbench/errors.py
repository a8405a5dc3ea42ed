"""The errors and warnings that socbench raises on purpose."""


class SocbenchError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(SocbenchError, ValueError):
    """An argument or a file cannot be used; the message names the cause."""


class RowError(InputError):
    """A row that a model has no answer for. `row` counts from 1."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"Row {self.row} {self.cause}."


class CellError(RowError):
    """A cell that a model has no rule for."""

    def __init__(self, column: object, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.column, self.args = column, (column, row, cause)

    def __str__(self) -> str:
        return f"Column {self.column!r}, row {self.row}: {self.cause}."


class UnfamiliarCellWarning(UserWarning):
    """Some cells are new, empty or far out, unlike any in training. Their rows were answered all the same."""


class DisagreementWarning(UserWarning):
    """An export's rounding changes the answers of too many rows."""


class MissingDatasetError(SocbenchError):
    """A data set has to be fetched first."""


class NoCandidateError(SocbenchError):
    """No candidate meets the limits of a choice."""


class UnsupportedModelError(SocbenchError, TypeError):
    """A model, or one of its steps or options, cannot be counted exactly."""
