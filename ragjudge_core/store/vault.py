"""Encryption with a secret that is kept beside the database, never in it."""

from functools import cached_property
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock


class Vault:
    def __init__(self, secret_file: Path) -> None:
        self._file = secret_file

    def seal(self, text: str) -> str:
        return self._cipher.encrypt(text.encode()).decode()

    def open(self, sealed: str, max_age: int | None = None) -> str | None:
        """The text, or None if it is too old or was not sealed with this secret."""
        try:
            return self._cipher.decrypt(sealed.encode(), max_age).decode()
        except InvalidToken:
            return None

    @cached_property
    def _cipher(self) -> Fernet:
        with FileLock(self._file.with_suffix(".lock")):
            self._file.touch(mode=0o600)
            if not self._file.read_bytes():
                self._file.write_bytes(Fernet.generate_key())
            return Fernet(self._file.read_bytes())
