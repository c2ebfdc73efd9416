"""The base URL that a pasted address stands for, and the hosts that may be called at all."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from ragjudge_core.errors import Invalid
from ragjudge_core.settings import Settings

AWS_REGION = re.compile(r"\b[a-z]{2,4}(?:-[a-z]+){1,2}-\d\b")
AWS_DOMAINS = {  # By the start of a region's name. The first that fits counts.
    "cn-": "amazonaws.com.cn",
    "eusc-": "amazonaws.eu",
    "eu-isoe-": "cloud.adc-e.uk",
    "us-iso-": "c2s.ic.gov",
    "us-isob-": "sc2s.sgov.gov",
    "us-isof-": "csp.hci.ic.gov",
    "": "amazonaws.com",
}
BEDROCK_HOST = re.compile(
    rf"https://bedrock-runtime(?:-fips)?\.{AWS_REGION.pattern}"
    rf"\.(?:{'|'.join(map(re.escape, AWS_DOMAINS.values()))})"
)
CHAT = r"/chat/completions$"
# What to take off a pasted path, and what an empty path stands for.
PATHS = {
    "azure": (r"/(?:chat/completions|responses)$|/openai$", "/openai/v1"),
    "anthropic": (r"(?:/v1)?(?:/messages)?$", ""),
    "bedrock": (r"/model/.+/(?:converse|invoke)$", ""),
    "gemini": (rf"{CHAT}|^/v1beta(?:/models.*)?$", "/v1beta/openai"),
    "openrouter": (rf"{CHAT}|^/api$", "/api/v1"),
    "ollama": (rf"{CHAT}|/api(?:/chat|/generate)?$", "/v1"),
}
# IPv6 networks that end in an IPv4 address: mapped, translated, compatible and the two of NAT64.
WRAPPERS = [
    ip_network(prefix)
    for prefix in ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96", "64:ff9b:1::/48")
]
ALLOW_LIST = "RAGJUDGE_ALLOWED_ENDPOINTS"
HOST_PATTERN = re.compile(r"(?:\*\.)?[\w.-]+")


def aws_url(service: str, region: str) -> str:
    domain = next(domain for start, domain in AWS_DOMAINS.items() if region.startswith(start))
    return f"https://{service}.{region}.{domain}"


def normalised(provider: str, url: str) -> str:
    url = url.strip()
    if provider == "bedrock" and AWS_REGION.fullmatch(url):
        return aws_url("bedrock-runtime", url)
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    surplus, usual_path = PATHS.get(provider, (CHAT, "/v1"))
    pasted = parts.path.rstrip("/")
    path = re.sub(surplus, "", pasted, count=1)
    if path == "/openai" and provider == "azure":
        path = ""
    if not path:  # A bare /chat/completions says where the endpoint is.
        path = pasted if pasted == "/chat/completions" else usual_path
    query = parts.query
    if provider == "azure" and path.endswith("/openai/v1"):  # It takes no dated version.
        query = urlencode([pair for pair in parse_qsl(query) if pair[0] != "api-version"])
    return parts._replace(path=path, query=query, fragment="").geturl()


def checked(provider: str, url: str) -> str:
    url = normalised(provider, url)
    if not (parts := web_address(url)):
        raise Invalid({"base_url": "The base URL should look like http://localhost:8000/v1."})
    names = {name for name, _ in parse_qsl(parts.query, keep_blank_values=True)}
    if parts.username or parts.password or names - {"api-version"}:
        message = "The base URL is shown to others, so it cannot hold a password or a ?query."
        raise Invalid({"base_url": message})
    if message := refusal_of(str(parts.hostname)):
        raise Invalid({"base_url": message})
    return url


def refusal_of(host: str) -> str:
    """Look up a host, and say why this server will not call it. The text is empty if it will."""
    return refusal(host, resolved(host), Settings().allowed_endpoints.replace(",", " ").split())


def resolved(host: str) -> list[str]:
    """Look up a host's addresses. An unknown name has none, as it may be behind a proxy."""
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, ValueError):
        return []


def refusal(host: str, resolved: Sequence[str], allowed: Sequence[str]) -> str:
    """Say why a host is refused, without using the network. An empty allow-list allows any host."""
    name = _name(host)
    addresses = [address for address in map(_address, (host, *resolved)) if address]
    if any(address.is_link_local for address in addresses):
        return (
            f"{host} is a link-local address, or leads to one. Cloud machines hand out their "
            "credentials there, so it is never called. Use another address."
        )
    networks, names = [], []
    for entry in allowed:
        try:
            networks.append(ip_network(entry, strict=False))
        except ValueError:
            if not HOST_PATTERN.fullmatch(entry):
                return (
                    f"{ALLOW_LIST} holds {entry}, which is not a host or network. Write them as "
                    "api.openai.com, *.example.com or 10.0.0.0/8, with no scheme or port."
                )
            names.append(_name(entry))
    named = any(name == each or (each[:1] == "*" and name.endswith(each[1:])) for each in names)
    inside = addresses and all(any(a in network for network in networks) for a in addresses)
    if allowed and not named and not inside:
        return f"This server may not call {host}. Ask its operator to add it to {ALLOW_LIST}."
    return ""


def _name(host: str) -> str:
    with suppress(UnicodeError):  # A resolver also makes wide digits and dots plain.
        host = host.encode("idna").decode()
    return host.lower().strip("[]").removesuffix(".")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    text = _name(text)
    with suppress(OSError, ValueError):  # It reads decimal, hex, octal and short forms too.
        return IPv4Address(socket.inet_aton(text))
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if isinstance(address, IPv4Address) or int(address) <= 1:  # :: and ::1 wrap nothing.
        return address
    if any(address in wrapper for wrapper in WRAPPERS):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def same_server(url: str, other: str) -> bool:
    one, two = web_address(url), web_address(other)
    if not one or not two:
        return False
    return (one.scheme, one.netloc.lower()) == (two.scheme, two.netloc.lower())


def web_address(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if usable and url.isprintable() and " " not in url else None
