"""What is said to a model, and what comes back."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema: dict[str, Any] | None = None  # Of the JSON reply; None asks for free text.

    @property
    def text(self) -> str:
        """The whole prompt, as it is shown and stored."""
        return f"{self.system}\n\n{self.user}" if self.system else self.user


Ending = Literal["complete", "cut_off", "garbled", "refused", "filtered", "overflow"]


@dataclass(frozen=True)
class Reply:
    """One answer from a model, whatever its dialect."""

    text: str
    ending: Ending
    input_tokens: int
    output_tokens: int


@dataclass
class Exchange(Generic[T]):
    """A question's outcome after all its attempts: a result, or why there is none."""

    result: T | None = None
    failure: str = ""
    reply: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    settings: str = ""  # What was really sent, such as "JSON schema, temperature 0".
