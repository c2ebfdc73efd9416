"""What is said to a model, and what comes back."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema: dict[str, Any] | None = None  # Of the JSON reply; None asks for free text.

    @property
    def text(self) -> str:
        """The whole prompt, as it is shown and stored."""
        return f"{self.system}\n\n{self.user}"


@dataclass
class Exchange(Generic[T]):
    """A question's outcome after all its attempts: a result, or why there is none."""

    result: T | None = None
    failure: str = ""
    reply: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
