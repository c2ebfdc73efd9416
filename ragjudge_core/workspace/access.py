"""Who may use a shared server: whoever knows its password."""

import hashlib
import hmac

from ragjudge_core.errors import Invalid
from ragjudge_core.settings import Settings
from ragjudge_core.store import Store
from ragjudge_core.workspace.names import checked_name

TICKET_SECONDS = 7 * 24 * 3600


class Access:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._vault = store.vault
        self._digest = settings.password and _digest(settings.password.get_secret_value())

    @property
    def needs_sign_in(self) -> bool:
        return self._digest is not None

    def sign_in(self, name: str, password: str) -> str:
        """A ticket for the browser to keep. A change of password ends every ticket."""
        if not name.strip():
            raise Invalid({"name": "Give your name, so that others see who did what."})
        if not self._matches(_digest(password)):
            raise Invalid({"password": "That password is not right."})
        return self._vault.seal(f"{self._digest} {checked_name(name, 'person')}")

    def holder(self, ticket: str) -> str | None:
        digest, _, name = (self._vault.open(ticket, TICKET_SECONDS) or "").partition(" ")
        return name if self._matches(digest) else None

    def _matches(self, digest: str) -> bool:
        return bool(self._digest) and hmac.compare_digest(
            digest.encode(), str(self._digest).encode()
        )


def _digest(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()
