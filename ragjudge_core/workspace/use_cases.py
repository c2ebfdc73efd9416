"""What all use cases share: checks of roles and names, whatever a front end shows or hides."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from ragjudge_core.errors import Invalid
from ragjudge_core.records import Person, Role
from ragjudge_core.store import Store

Method = TypeVar("Method", bound=Callable[..., Any])


class UseCases:
    def __init__(self, store: Store, person: Person) -> None:
        self._store = store
        self._person = person


def needs(role: Role) -> Callable[[Method], Method]:
    """Require a role. Mark all that stores, deletes or calls a model: viewers may do the rest."""

    def guard(method: Method) -> Method:
        @wraps(method)
        def guarded(self: UseCases, *arguments: Any, **options: Any) -> Any:
            self._person.require(role)
            return method(self, *arguments, **options)

        return cast(Method, guarded)

    return guard


MAX_NAME_LENGTH = 120


def checked_name(name: str, of: str) -> str:
    name = " ".join(name.split())
    if not name:
        raise Invalid({"name": f"Give the {of} a name."})
    if len(name) > MAX_NAME_LENGTH:
        raise Invalid({"name": f"Keep the {of}'s name to {MAX_NAME_LENGTH} characters."})
    return name
