"""The meaning of a provider's error, by what is to be done about it.

Transient           send the same request again
Rejected            send it with other parameters, or else fail this score
└── Overflow        the prompt and the room for the reply do not fit together
JudgeFailed         fail this score
JudgeUnavailable    pause the run
└── Denied          unless it is this row alone that is turned away
"""

import json
import re
from collections.abc import Callable
from typing import Any

from ragjudge_core.errors import JudgeFailed, JudgeUnavailable
from ragjudge_core.providers import http
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import Connection

TOO_LONG = "The prompt is too long for the model. Use one with a larger context window."
FILTERED = "The provider's content filter blocked this row."

QUOTA_SPENT = re.compile(
    r"insufficient_quota|credit.balance|billing_not_active|spend.limit|api usage limits"
    r"|servicequotaexceeded|insufficient credits|credits are depleted|spending cap"
)
DAILY = re.compile(r"per.?day")
BAD_KEY = re.compile(r"api.key.(not.valid|invalid|expired)|(invalid|incorrect|a valid).api.key")
WRONG_PLACE = re.compile(r"location is not supported|not available in your (country|region)")
NO_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|model identifier is invalid|not a valid model"
    r"|on-demand throughput|(invalid|unknown) model|model \S+ (not found|does not exist)"
)
OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|exceed the configured limit|too long"
    r"|model's context length|exceed_context_size|exceeds? (the )?(available )?context"
    r"|maximum number of tokens allowed|too many input tokens|maximum model length"
)
OUT_OF_ROOM = "model output limit was reached"  # OpenAI may say so in place of a cut-off reply.
FILTER = re.compile(r"content.?filter|responsibleaipolicy|content.policy|moderation|flagged")
# Some errors quote the row, whose words must not be taken for the provider's.
ECHO = re.compile(r'"(?:flagged_input|failed_generation|input|content)": "(?:[^"\\]|\\.)*+"')
WINDOW = re.compile(r"maximum context length is (\d{1,9})")
PROMPT_TOKENS = re.compile(r"(\d{1,9}) (?:in the messages|input tokens|of text input)")
# vLLM stops counting just past the limit, so its figure says nothing of the prompt's length.
STOPPED_COUNTING = re.compile(r"(?:at least|upper bound for) \d+ input tokens")


class Rejected(JudgeFailed):
    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint


class Overflow(Rejected):
    def room_to_try(self, room: int) -> int:
        """Give the tokens to allow a reply next, or 0 if the server gives no figures."""
        if STOPPED_COUNTING.search(self.complaint):
            return room // 2
        window, used = WINDOW.search(self.complaint), PROMPT_TOKENS.search(self.complaint)
        return int(window[1]) - int(used[1]) if window and used else 0


def error_in(body: Any) -> Any:
    """Find the error that a body holds, if any. Even a 200 may hold one."""
    match body:
        case {"error": error} | [{"error": error}, *_] if error:
            return error
        case {"choices": [{"error": error}, *_]} if error:
            return error
    return None


def classify(
    response: http.Response, connection: Connection, clean: Callable[[str], str], *, keyless: bool
) -> Exception:
    """Choose the exception for an error response. `clean` takes the key out of its message."""
    error = error_in(response.body) or response.body
    complaint = clean(_complaint(error))
    whole = ECHO.sub("", json.dumps(error))
    clues = f"{whole} {response.headers.get('x-amzn-errortype', '')}".lower()
    status = _status_within(error) if response.status < 300 else response.status
    said = http.describe(status, complaint)
    passing = http.passing_fault(status, said, http.retry_after(response.headers, whole))
    name, url, model = connection.name, connection.base_url, connection.model
    key = f"the key, on the Connections page or in {PRESETS[connection.provider].key_variable}"

    if status == 402 or QUOTA_SPENT.search(clues) or (status == 429 and DAILY.search(clues)):
        return JudgeUnavailable(
            f"The quota or credit of {name} is spent {said}. "
            "Raise it with the provider or wait until it renews, then resume."
        )
    if status == 429 and "request too large" in clues:  # No wait would make it fit.
        return JudgeFailed(f"The prompt is larger than the account's limit for a minute {said}.")
    if isinstance(passing, http.Throttled):
        return passing
    if status == 401 and keyless:
        return JudgeUnavailable(f"{name} wants an API key, and none was sent. Enter {key}.")
    if status == 401 or BAD_KEY.search(clues):  # Not quoted, since it may hold part of the key.
        return JudgeUnavailable(f"{name} refused the API key (HTTP {status}). Check {key}.")
    if WRONG_PLACE.search(clues):
        return JudgeUnavailable(
            f"{name} does not serve the country that this server calls from {said}. "
            "Ask the provider which places and plans it serves, or choose another connection."
        )
    if FILTER.search(clues) and status in (400, 403, 422):
        return JudgeFailed(f"{FILTERED} {said}")
    if status == 403:
        return http.Denied(name, said, f"{key}, and that the account may use {model}")
    if status == 413 or (OVERFLOW.search(clues) and status not in (408, 502, 503, 504)):
        return Overflow(f"{TOO_LONG} {said}", complaint)
    about_model = NO_MODEL.search(clues) or re.search("model|endpoints", complaint, re.IGNORECASE)
    if status in (404, 405, 410) and not about_model and model not in complaint.split():
        return JudgeUnavailable(
            f"{url} is not the address of a model's API {said}. "
            "Check the base URL, above all its path, which often ends in /v1."
        )
    is_missing = status in (404, 405, 410) or NO_MODEL.search(clues)
    if is_missing and "requested parameters" not in clues:
        return JudgeUnavailable(
            f"{url} does not serve the model {model} {said}. Check the base URL and the model name."
        )
    if passing and not is_missing and "response_format" not in complaint:
        return passing
    return Rejected(f"The model rejected the request {said}.", complaint)


def _complaint(error: Any) -> str:
    match error:
        case str(page) if page.lstrip().startswith("<"):
            return "a web page came back"
        case {"metadata": {"raw": str(upstream)}, "message": str(message)}:
            return f"{message}: {upstream}"
        case {"message": str(message), "param": str(parameter)} if parameter not in message:
            return f"{parameter}: {message}"
        case {"message": str(message)} | {"Message": str(message)} | str(message):
            return message
    return json.dumps(error, ensure_ascii=False)


def _status_within(error: Any) -> int:
    """Give the HTTP status that an error inside a 200 would have had."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return int(code)
    if FILTER.search(code):
        return 400
    return 429 if "rate_limit" in code else 500
