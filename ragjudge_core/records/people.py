from datetime import datetime
from typing import Literal, get_args

from ragjudge_core.errors import Forbidden
from ragjudge_core.records.base import Record

Role = Literal["viewer", "editor", "admin"]  # Each may do all that those before it may.
ROLES: tuple[Role, ...] = get_args(Role)
Kind = Literal["dataset", "metric", "run", "system", "connection"]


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
