"""Errors whose message is written for the user: it says what is wrong, where, and what to do.

UserError
├── NotFound            a dataset, metric, connection or run that is not there
├── Forbidden           the person's role does not allow it
├── Conflict            someone else changed it first
├── TooLarge            a request over the limit on size
├── Invalid             a form with problems, each tied to its field
├── JudgeFailed         one score could not be had; the run goes on
├── JudgeUnavailable    no score can be had from this judge; the run pauses
├── StoreDamaged        the database's file is cut off or garbled
└── StoreUnavailable    the disk is full, or the database is locked or away; the run pauses
"""

from typing import Literal


class UserError(Exception):
    pass


class NotFound(UserError):
    pass


class Forbidden(UserError):
    pass


class Conflict(UserError):
    pass


class TooLarge(UserError):
    pass


class Invalid(UserError):
    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = problems


class JudgeFailed(UserError):
    pass


class JudgeUnavailable(UserError):
    pass


class StoreDamaged(UserError):
    pass


class StoreUnavailable(UserError):
    pass


class Cancelled(Exception):
    """The run was stopped before this call was made. No user sees this one."""


def needs_extra(feature: str, extra: Literal["aws", "documents", "team"]) -> str:
    return (
        f"{feature} needs the {extra} extra. Install ragjudge again with it: in a clone, that is "
        f"pip install '.[{extra}]'."
    )


def cause_of(error: Exception) -> str:
    """Give the first line of a database's or a disk's error, since more may quote a row."""
    said = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
    return str(said).partition("\n")[0]
