"""A message to Slack, Teams or any server. A webhook's URL is a secret: errors name its host."""

import html
import json
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from ragjudge_core.errors import Invalid, UserError
from ragjudge_core.providers import addresses, http

Format = Literal["slack", "teams", "json"]

SECONDS_TO_REPLY = 15
# At their longest in JSON, the lines fit Slack's 3,000 characters each and Teams' 28 KB in all.
MAX_LINES = 10
MAX_CHARACTERS = 350
LINK_TEXT = "Open in ragjudge"


class Message(NamedTuple):
    kind: str
    title: str
    lines: list[str]
    link: str  # It may be empty.
    figures: dict[str, object]  # Only plain JSON holds these.


def check_address(url: str) -> None:
    if not (parts := addresses.web_address(url.strip())):
        raise Invalid({"webhook": "Paste the webhook's whole URL, starting with https://."})
    if parts.username or parts.password:
        message = "A webhook's URL cannot hold a user name or password. Put a token in its ?query."
        raise Invalid({"webhook": message})
    if message := addresses.refusal_of(str(parts.hostname)):
        raise Invalid({"webhook": message})


def send(url: str, format: Format, message: Message) -> None:
    """Try once, and raise UserError unless the server takes the message."""
    url = url.strip()
    check_address(url)
    webhook = f"The webhook at {urlsplit(url).hostname}"
    body = {"slack": _slack, "teams": _teams, "json": _plain}[format](message)
    content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
    try:
        status = http.post(url, {}, content, SECONDS_TO_REPLY, redact=_system_error).status
    except http.Transient as error:
        raise UserError(f"{webhook} did not answer {error}. Check its URL.") from None
    except UserError as error:
        raise UserError(str(error).replace(url, webhook)) from None
    if status >= 400:  # The reply is left out, since an error page often quotes the path.
        passing = http.passing_fault(status, "", None)
        advice = "Try again later" if passing else "Check its URL and its format"
        raise UserError(f"{webhook} did not take the message (HTTP {status}). {advice}.")


def _system_error(cause: str) -> str:
    """Keep a cause like "[Errno 111] Connection refused". Others may quote the request."""
    return cause if cause.startswith("[") else ""


def _plain(message: Message) -> dict[str, object]:
    fields = message._asdict()
    return {**fields.pop("figures"), **fields}


def _slack(message: Message) -> dict[str, object]:
    texts = [html.escape(text, quote=False) for text in _shortened(message)]
    parts: list[object] = [{"type": "plain_text", "text": text, "emoji": False} for text in texts]
    if message.link:
        link = html.escape(message.link, quote=False).replace("|", "%7C")
        parts.append({"type": "mrkdwn", "text": f"<{link}|{LINK_TEXT}>", "verbatim": True})
    blocks = [{"type": "section", "text": part} for part in parts]
    return {"text": texts[0], "mrkdwn": False, "unfurl_links": False, "blocks": blocks}


def _teams(message: Message) -> dict[str, object]:
    # A TextBlock would read Markdown, and a TextRun does not.
    runs = [{"type": "TextRun", "text": text} for text in _shortened(message)]
    runs[0]["weight"] = "Bolder"
    button = {"type": "Action.OpenUrl", "title": LINK_TEXT, "url": message.link}
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in runs],
        "actions": [button] if message.link else [],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _shortened(message: Message) -> list[str]:
    """Give the title and then the lines, each on one line, with an ellipsis for what is cut."""
    lines = [line for line in message.lines if line.strip()]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = ["…"]
    texts = [" ".join(text.split()) for text in (message.title, *lines)]
    return [text[:MAX_CHARACTERS] + "…" * (len(text) > MAX_CHARACTERS) for text in texts]
