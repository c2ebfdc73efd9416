from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict

from ragjudge_core.errors import Forbidden


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


Role = Literal["viewer", "editor", "admin"]  # Each may do all that those before it may.
ROLES: tuple[Role, ...] = get_args(Role)
FIRST_PROJECT = "first"  # It always exists, and holds whatever names no other.
Kind = Literal["dataset", "metric", "run", "system", "connection", "library"]


class Person(Record):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(f"That needs the {role} role, and yours is {self.role}. Ask an admin.")


class Trashed(Record):
    kind: Kind
    id: str
    name: str
    by: str
    at: datetime


def with_texts(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """Change every text in a record's dump. `change` is also given the key that it stands under."""
    if isinstance(value, str):
        return change(value, key)
    if isinstance(value, dict):
        return {name: with_texts(each, change, name) for name, each in value.items()}
    return [with_texts(each, change, key) for each in value] if isinstance(value, list) else value
