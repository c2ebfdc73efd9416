"""Settings, each read from an environment variable that starts with RAGJUDGE_."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RAGJUDGE_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("ragjudge", appauthor=False))
    password: SecretStr | None = None
