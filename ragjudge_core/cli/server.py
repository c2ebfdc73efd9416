"""The start of the dashboard's server: its checks, its address and its password."""

import os
import runpy
import secrets
import socket
import sys
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Exit, Option

from ragjudge_core.api.guard import HostNames
from ragjudge_core.auth import access
from ragjudge_core.errors import UserError
from ragjudge_core.settings import Settings
from ragjudge_core.terminal.console import tell
from ragjudge_core.workspace import Workspace


def serve(host: str, port: int, no_sign_in: bool) -> None:
    if no_sign_in:
        os.environ["RAGJUDGE_NO_SIGN_IN"] = "true"
    _require_free_port(host, port)
    settings = Settings()
    is_shared = HostNames(host, settings).are_shared
    access.check_settings(settings)
    Workspace()  # A store that cannot be opened is reported here, in plain words.
    name = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
    direct = f"http://{f'[{name}]' if ':' in name else name}:{port}"
    tell(f"ragjudge is at {settings.site or direct}")
    if is_shared and settings.no_sign_in:
        tell("Sign-in is off: anyone who can reach this address is an admin.")
    elif is_shared and not settings.has_sign_in:
        os.environ["RAGJUDGE_PASSWORD"] = password = secrets.token_urlsafe(12)
        tell(f"Password, until the server stops: {password}")
        tell("To choose a lasting one, set RAGJUDGE_PASSWORD.")
    # Streamlit finds the theme beside the script, but only when it is started this way.
    sys.argv = ["streamlit", "run", str(_app_path())]
    sys.argv += [f"--server.address={host}", f"--server.port={port}"]
    if base_path := urlsplit(settings.site).path:
        sys.argv.append(f"--server.baseUrlPath={base_path.lstrip('/')}")
    runpy.run_module("streamlit", run_name="__main__")


def _app_path() -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "_dashboard" / "app.py"
    return in_wheel if in_wheel.exists() else package.parent / "app.py"


def _require_free_port(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise UserError(
            f"Cannot serve on {host}, port {port}: {error.strerror}. Try another --host or --port."
        ) from None


def health(port: Annotated[int, Option(min=1, max=65535, help="Its port.")] = 8501) -> None:
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=10)) as server:
        server.request("GET", f"{urlsplit(Settings().site).path}/_stcore/health")
        if server.getresponse().status == HTTPStatus.OK:
            return
    raise Exit(1)
