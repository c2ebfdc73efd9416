"""Settings, each read from an environment variable that starts with RAGJUDGE_."""

import math
import os
import re
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ragjudge_core.errors import UserError
from ragjudge_core.records import Role

SITE = re.compile(r"(https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?)((?:/[\w.~-]+)*)/?", re.I)
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # Linux states a container's limit here.


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RAGJUDGE_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("ragjudge", appauthor=False))
    """The data folder. By default your user data folder, `~/.local/share/ragjudge` on Linux."""
    models: Path = Field(default_factory=lambda: user_cache_path("ragjudge") / "models")
    """Where the embedded models are kept. By default `ragjudge/models` in your user cache."""
    password: SecretStr | None = None
    """The admins' shared password."""
    editor_password: SecretStr | None = None
    """The editors' shared password."""
    viewer_password: SecretStr | None = None
    """The viewers' shared password."""
    no_sign_in: bool = False
    """`true` is the same as `--no-sign-in`."""
    oidc_issuer: str = ""
    """The URL of the OIDC provider."""
    oidc_client_id: str = ""
    """The id of ragjudge's client at that provider."""
    oidc_client_secret: SecretStr | None = None
    """That client's secret."""
    oidc_trust_emails: bool = False
    """`true` accepts emails that are not called verified. Use it only if admins set them."""
    always_mask: bool = False
    """`true` refuses `--keep-personal-data`, and the like on the page and in Python."""
    admins: str = ""
    """The emails or domains that sign in through OIDC as admins, between commas."""
    editors: str = ""
    """The same, for editors."""
    viewers: str = ""
    """The same, for viewers."""
    public_url: str = ""
    """The address that people open, with any base path."""
    hosts: str = ""
    """More host names to answer to, between commas. `*.example.com` takes all its subdomains."""
    secret_key: SecretStr | None = None
    """The secret that encrypts saved keys, in place of `secret.key` in the data folder."""
    allowed_endpoints: str = ""
    """The only hosts and networks that may be called, between commas. By default, any."""
    s3_buckets: str = ""
    """The S3 buckets that Bedrock jobs may read and write, between commas. By default, none."""
    database_url: SecretStr | None = None
    """A PostgreSQL database to use in place of SQLite."""
    own_worker: bool = True
    """With PostgreSQL, `false` makes a server or command leave its runs' rows to workers."""

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"RAGJUDGE_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None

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
        """Give the public URL as a browser writes it, with no slash at the end."""
        if not self.public_url:
            return ""
        if not (found := SITE.fullmatch(self.public_url)):
            raise UserError("Write RAGJUDGE_PUBLIC_URL like https://tools.example.com/ragjudge.")
        origin = found[1].lower()
        return origin.removesuffix(":443" if origin.startswith("https") else ":80") + found[2]


def listed(setting: str) -> list[str]:
    return re.findall(r"[^\s,;]+", setting.lower())


def usable_cores(quota: Path = CPU_QUOTA) -> int:
    """Count this process's cores. A thread for each of the host's would starve the pages."""
    allowed = getattr(os, "sched_getaffinity", None)
    cores = len(allowed(0)) if allowed else os.cpu_count() or 1
    limit, period = quota.read_text().split() if quota.exists() else ("max", "")
    return cores if limit == "max" else min(cores, math.ceil(int(limit) / int(period)))
