"""Who may use a shared server, and in which role: by a shared password, or by a listed email."""

import hashlib
import hmac
import math
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from ragjudge_core.auth import oidc
from ragjudge_core.errors import Forbidden, Invalid, UserError
from ragjudge_core.records import Person, Record, Role
from ragjudge_core.settings import Settings
from ragjudge_core.store.database import read_column, write
from ragjudge_core.store.tables import schema
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.use_cases import checked_name

COOKIE = "ragjudge_ticket"
TICKET_SECONDS = 7 * 24 * 3600
TRIES, TRIES_SECONDS = 5, 300

_failures: dict[str, list[float]] = {}
_one_try_at_a_time = threading.Lock()


sign_outs = sa.Table(
    "sign_outs",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("until", sa.Float, nullable=False),  # The ticket would have ended then anyway.
)


class _Ticket(Record):
    """A signed-in session. Its role is looked up each time, so new settings apply at once."""

    id: str
    name: str
    proof: str  # A digest of the password, or of the provider that vouched for the email.
    since: float
    of_its_domain: bool = True  # Otherwise only an entry for the whole email lets it in.

    @property
    def until(self) -> float:
        return self.since + TICKET_SECONDS


class Access:
    def __init__(self, workspace: Workspace) -> None:
        self._vault = workspace.store.vault
        self._engine = workspace.store.engine
        self._settings = settings = workspace.settings
        self._digests = {role: _digest(given) for role, given in settings.passwords.items()}
        self._provider = _digest(f"{settings.oidc_issuer} {settings.oidc_client_id}", "provider")
        self.takes_passwords = bool(self._digests)
        self.takes_oidc = bool(settings.oidc_issuer)
        self.needs_sign_in = settings.has_sign_in

    def sign_in(self, name: str, password: str, address: str = "") -> str:
        """Check a password, and return a ticket that is valid until that password changes."""
        if not name.strip():
            raise Invalid({"name": "Give your name, so that others see who did what."})
        name, proof = checked_name(name, "person"), _digest(password)
        with _one_try_at_a_time:
            _require_tries_left(address)
            if self._role_of(proof) is None:
                _failures.setdefault(address, []).append(time.time())
                raise Invalid({"password": "That password is not right."})
        ticket = _Ticket(id=secrets.token_hex(16), name=name, proof=proof, since=time.time())
        return self._vault.seal(ticket.model_dump_json())

    def admit(self, claims: Mapping[str, object]) -> str:
        """Return a ticket for the claims of an ID token whose signature has been checked."""
        email = oidc.email_in(claims, self._settings)
        of_its_domain = oidc.is_of_its_domain(email, claims, self._settings)
        if oidc.role_of(email, self._settings, of_its_domain=of_its_domain) is None:
            raise Forbidden(f"{email} is not on this server's list. Ask an admin to add it.")
        # Tabs that share a token share an id, so that signing out reaches them all.
        token = _digest(f"{email} {claims['iat']} {claims.get('nonce')}")
        ticket = _Ticket(id=token, name=email, proof=self._provider, since=claims["iat"])
        return self._vault.seal(ticket.replace(of_its_domain=of_its_domain).model_dump_json())

    def holder(self, sealed: str) -> Person | None:
        ticket = self._unseal(sealed)
        if not ticket or time.time() > ticket.until or self._is_signed_out(ticket):
            return None
        if ticket.proof == self._provider:
            role = oidc.role_of(ticket.name, self._settings, of_its_domain=ticket.of_its_domain)
        else:
            role = self._role_of(ticket.proof)
        return Person(name=ticket.name, role=role) if role else None

    def sign_out(self, sealed: str) -> None:
        if ticket := self._unseal(sealed):
            write(self._engine, sign_outs.delete().where(sign_outs.c.until < time.time()))
            with suppress(IntegrityError):
                write(self._engine, sign_outs.insert().values(id=ticket.id, until=ticket.until))

    def _is_signed_out(self, ticket: _Ticket) -> bool:
        return bool(
            read_column(self._engine, sign_outs.select().where(sign_outs.c.id == ticket.id))
        )

    def _unseal(self, sealed: str) -> _Ticket | None:
        try:
            return _Ticket.model_validate_json(self._vault.open(sealed) or "")
        except ValueError:
            return None

    def _role_of(self, proof: str) -> Role | None:
        matches = (role for role, own in self._digests.items() if hmac.compare_digest(own, proof))
        return next(matches, None)


def check_settings(settings: Settings) -> None:
    """Refuse sign-in settings that cannot work, before anything is served."""
    if len(set(settings.passwords.values())) < len(settings.passwords):
        raise UserError("Two roles have the same password. Give each role its own.")
    if settings.no_sign_in and settings.has_sign_in:
        raise UserError("--no-sign-in was given, but a password or OIDC is set. Drop one of them.")
    oidc.check_settings(settings)


def _require_tries_left(address: str) -> None:
    """Limit wrong passwords. A right one resets nothing, or a viewer could guess without end."""
    start = time.time() - TRIES_SECONDS
    for each, moments in list(_failures.items()):
        moments[:] = [moment for moment in moments if moment > start]
        if not moments:
            del _failures[each]
    if len(recent := _failures.get(address, [])) >= TRIES:
        wait = math.ceil(recent[0] - start)
        raise Forbidden(f"Too many wrong passwords. Try again in {wait} seconds.")


def _digest(text: str, of: str = "secret") -> str:
    return hashlib.sha256(f"{of} {text}".encode(errors="surrogatepass")).hexdigest()
