"""A small JSON file that a person may have typed or pasted."""

import json
import re
from collections import Counter
from typing import Any

from ragjudge_core.datasets.files import open_text
from ragjudge_core.datasets.formats.json import is_trailing_comma
from ragjudge_core.datasets.limits import MB, LimitExceeded, storable, too_deep
from ragjudge_core.errors import UserError

MAX_BYTES = MB
# What is copied from a chat or a README comes in a code fence.
FENCE = re.compile(r"^[ \t]*```\w*", re.MULTILINE)


def read(data: bytes, source: str) -> Any:
    if len(data) > MAX_BYTES:
        raise UserError(f"{source} is over the limit of 1 MB.")
    text = open_text(data, source).read()
    if not text.strip():
        raise UserError(f"{source} is empty.")

    def each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise UserError(f"{source} gives {storable(key[:100])} twice. Keep one.")
        return found

    try:
        found = json.loads(FENCE.sub("", text), object_pairs_hook=each_once, parse_constant=str)
        return storable(found)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UserError(f"{source} is not valid JSON: {_cause(error)} at {place}.") from None
    except ValueError:
        raise UserError(f"{source} has a number with too many digits.") from None
    except RecursionError:
        raise UserError(f"{source} {too_deep()}") from None
    except LimitExceeded as limit:
        raise UserError(f"{source} {limit}") from None


def _cause(error: json.JSONDecodeError) -> str:
    after = error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "remove the comment"
    if is_trailing_comma(error):
        return "remove the comma before the closing bracket"
    if after.startswith(("“", "”", "'")):
        return "use straight double quotes"
    return error.msg.removesuffix(" at")
