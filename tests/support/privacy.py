"""Made-up customers' details, and a search of a data folder's bytes."""

import json
import subprocess
from pathlib import Path

EMAIL, CARD = "pat.doe@example.com", "4111 1111 1111 1111"


def holds(home, text):
    """Another process looks, since closing a database's file would drop this one's locks on it."""
    return not subprocess.run(["grep", "-rqiF", text, home]).returncode


def write_rows(name, *rows):
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name
