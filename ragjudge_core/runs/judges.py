"""From a judge's frozen settings to a model that can be called."""

import os
import threading

from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import Connection
from ragjudge_core.store import Store


def chat_model(
    store: Store, connection: Connection, halt: threading.Event | None = None
) -> ChatModel:
    return ChatModel(connection, store.connections.key(connection) or env_key(connection), halt)


def env_key(connection: Connection) -> str | None:
    """A key in the environment goes to its provider, or where the operator's command sends it.

    Anyone with the dashboard can save a connection to any address, so those do not get it.
    """
    preset = PRESETS[connection.provider]
    if connection.id is None or connection.base_url == preset.base_url:
        return os.environ.get(preset.key_variable, "").strip() or None
    return None
