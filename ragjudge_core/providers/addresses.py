"""From an address as someone pasted it to the base URL that a provider is called at."""

import re
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from ragjudge_core.errors import Invalid

AWS_REGION = re.compile(r"\b[a-z]{2,4}(?:-[a-z]+){1,2}-\d\b")
BEDROCK_HOST = re.compile(
    rf"https://bedrock-runtime(?:-fips)?\.{AWS_REGION.pattern}\.amazonaws\.com"
)
# What to take off a pasted path, and what an empty path stands for.
CHAT = r"/chat/completions$"
PATHS = {
    "azure": (r"/(?:chat/completions|responses)$|/openai$", "/openai/v1"),
    "anthropic": (r"(?:/v1)?(?:/messages)?$", ""),
    "bedrock": (r"/model/.+/(?:converse|invoke)$", ""),
    "gemini": (rf"{CHAT}|^/v1beta(?:/models.*)?$", "/v1beta/openai"),
    "openrouter": (rf"{CHAT}|^/api$", "/api/v1"),
    "ollama": (rf"{CHAT}|/api(?:/chat|/generate)?$", "/v1"),
}


def normalised(provider: str, url: str) -> str:
    url = url.strip()
    if provider == "bedrock" and AWS_REGION.fullmatch(url):
        return f"https://bedrock-runtime.{url}.amazonaws.com"
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    surplus, usual_path = PATHS.get(provider, (CHAT, "/v1"))
    pasted = parts.path.rstrip("/")
    path = re.sub(surplus, "", pasted, count=1)
    if path == "/openai" and provider == "azure":
        path = ""
    if not path and pasted != "/chat/completions":  # That one says where the endpoint is.
        path = usual_path
    elif not path:
        path = pasted
    query = parts.query
    if provider == "azure" and path.endswith("/openai/v1"):  # It takes no dated version.
        query = urlencode([pair for pair in parse_qsl(query) if pair[0] != "api-version"])
    return parts._replace(path=path, query=query, fragment="").geturl()


def checked(provider: str, url: str) -> str:
    url = normalised(provider, url)
    if not url.isprintable() or " " in url or not (parts := _web_address(url)):
        raise Invalid({"base_url": "The base URL should look like http://localhost:8000/v1."})
    names = {name for name, _ in parse_qsl(parts.query, keep_blank_values=True)}
    if parts.username or parts.password or names - {"api-version"}:
        message = "The base URL is shown to others, so it cannot hold a password or a ?query."
        raise Invalid({"base_url": message})
    return url


def same_server(url: str, other: str) -> bool:
    one, two = _web_address(url), _web_address(other)
    return bool(
        one and two and (one.scheme, one.netloc.lower()) == (two.scheme, two.netloc.lower())
    )


def _web_address(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if usable else None
