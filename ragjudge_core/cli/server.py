"""Serving the dashboard."""

import ipaddress
import os
import runpy
import secrets
import socket
import sys
from pathlib import Path

from ragjudge_core.cli.console import tell
from ragjudge_core.errors import UserError
from ragjudge_core.workspace import Workspace


def serve(host: str, port: int) -> None:
    _require_free(host, port)
    has_password = Workspace().access.needs_sign_in
    name = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
    tell(f"ragjudge is at http://{f'[{name}]' if ':' in name else name}:{port}")
    if not has_password and not _is_loopback(host):
        os.environ["RAGJUDGE_PASSWORD"] = password = secrets.token_urlsafe(12)
        tell(f"Password, until the server stops: {password}")
        tell("To choose a lasting one, set RAGJUDGE_PASSWORD.")
    # Streamlit finds the theme beside the script, but only when it is started this way.
    sys.argv = [
        "streamlit",
        "run",
        str(_app()),
        f"--server.address={host}",
        f"--server.port={port}",
    ]
    runpy.run_module("streamlit", run_name="__main__")


def _app() -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "_dashboard" / "app.py"
    return in_wheel if in_wheel.exists() else package.parent / "app.py"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _require_free(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise UserError(
            f"Cannot serve on {host}, port {port}: {error.strerror}. Try another --host or --port."
        ) from None
