"""The errors that socbench raises on purpose."""


class SocbenchError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(SocbenchError, ValueError):
    """An argument or a file cannot be used; the message names the cause."""


class CellError(InputError):
    """A cell that a model has no rule for. `row` counts from 1."""

    def __init__(self, column: object, row: int, cause: str) -> None:
        super().__init__(column, row, cause)
        self.column, self.row, self.cause = column, row, cause

    def __str__(self) -> str:
        return f"Column {self.column!r}, row {self.row}: {self.cause}."


class MissingDatasetError(SocbenchError):
    """A data set has to be fetched first."""


class NoCandidateError(SocbenchError):
    """No candidate meets the limits of a choice."""


class UnsupportedModelError(SocbenchError, TypeError):
    """A model, or one of its steps or options, cannot be counted exactly."""
