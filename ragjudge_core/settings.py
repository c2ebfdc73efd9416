"""Settings, each read from an environment variable that starts with RAGJUDGE_."""

import re
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from ragjudge_core.errors import UserError
from ragjudge_core.records import Role

SITE = re.compile(r"(https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?)((?:/[\w.~-]+)*)/?", re.I)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RAGJUDGE_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("ragjudge", appauthor=False))
    password: SecretStr | None = None
    database_url: SecretStr | None = None
    own_worker: bool = True  # With PostgreSQL, a server or command scores its runs' rows too.
    editor_password: SecretStr | None = None
    viewer_password: SecretStr | None = None
    no_sign_in: bool = False
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: SecretStr | None = None
    admins: str = ""
    editors: str = ""
    viewers: str = ""
    public_url: str = ""
    hosts: str = ""
    secret_key: SecretStr | None = None
    s3_buckets: str = Field(
        "", description="The S3 buckets that evaluation jobs may read and write, between commas."
    )
    allowed_endpoints: str = ""

    @property
    def passwords(self) -> dict[Role, str]:
        given: dict[Role, SecretStr | None] = {
            "admin": self.password,
            "editor": self.editor_password,
            "viewer": self.viewer_password,
        }
        return {role: secret.get_secret_value() for role, secret in given.items() if secret}

    @property
    def has_sign_in(self) -> bool:
        return bool(self.passwords or self.oidc_issuer)

    @property
    def site(self) -> str:
        """The public URL as a browser writes it, with no slash at the end."""
        if not self.public_url:
            return ""
        if not (found := SITE.fullmatch(self.public_url)):
            raise UserError("Write RAGJUDGE_PUBLIC_URL like https://tools.example.com/ragjudge.")
        origin = found[1].lower()
        return origin.removesuffix(":443" if origin.startswith("https") else ":80") + found[2]


def listed(setting: str) -> list[str]:
    return re.findall(r"[^\s,;]+", setting.lower())
