"""The tokens that scripts use for the routes under /api."""

import secrets

from ragjudge_core.errors import NotFound
from ragjudge_core.records import Person, Role
from ragjudge_core.records.tokens import Token
from ragjudge_core.store.tables import now
from ragjudge_core.workspace.names import checked_name
from ragjudge_core.workspace.roles import UseCases, needs


class Tokens(UseCases):
    def holder(self, secret: str) -> Person | None:
        token = self._store.tokens.find(secret)
        return Person(name=f"{token.name} (token)", role=token.role) if token else None

    @needs("admin")
    def all(self) -> list[Token]:
        return self._store.tokens.all()

    @needs("admin")
    def issue(self, name: str, role: Role) -> str:
        """Gives the secret, which cannot be had again."""
        name, secret = checked_name(name, "token"), f"rj_{secrets.token_urlsafe(32)}"
        token = Token(name=name, role=role, creator=self._person.name, created=now())
        self._store.tokens.add(token, secret)
        return secret

    @needs("admin")
    def revoke(self, name: str) -> None:
        if not self._store.tokens.delete(name):
            raise NotFound(f"There is no token named {name}.")
