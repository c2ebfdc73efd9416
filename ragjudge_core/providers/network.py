"""The certificates and the proxy of every outgoing call: judges, systems, sign-in, AWS, the hub."""

import atexit
import os
import re
import ssl
import sys
import tempfile
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ragjudge_core.errors import JudgeUnavailable

BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE")
HAS_KEYCHAIN = sys.platform == "darwin"


def options(url: str) -> dict[str, Any]:
    """Give the arguments of an httpx client or transport that calls this address."""
    proxy = proxy_for(url)
    uses_tls = any(each.lower().startswith("https:") for each in (url, proxy or ""))
    # Plain HTTP gets a context that trusts no one, which is quick to make and cannot be stale.
    trust = _trust(_bundles()) if uses_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return {"verify": trust, "proxy": proxy, "trust_env": False}


def bundle_file() -> str:
    """Give the trusted certificates as a file, for the libraries that take nothing else."""
    return _bundle_file(_bundles())


def proxy_for(url: str) -> str | None:
    """Choose the proxy. By itself, httpx takes one even to this machine, and knows no ranges."""
    import httpx

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _is_direct(parts.hostname or "", proxies) or proxy_bypass(parts.netloc):
        return None
    proxy = re.sub("^socks:", "socks5:", proxy if "://" in proxy else f"http://{proxy}")
    with suppress(ValueError, httpx.InvalidURL):
        if httpx.Proxy(proxy).url.host and urlsplit(proxy).port != 0:
            return proxy
    raise JudgeUnavailable(
        "The proxy's address cannot be used. Write HTTPS_PROXY and HTTP_PROXY like "
        "http://proxy.example.com:3128, or start it with socks5://."
    )


def proxy_name(url: str) -> str:
    """Name an address's proxy, without its password."""
    return urlsplit(proxy_for(url) or "").netloc.rpartition("@")[2]


def proxy_refusal(url: str, status: int) -> JudgeUnavailable:
    advice = (
        "It wants a user name and password. Write them into HTTPS_PROXY and HTTP_PROXY, like "
        "http://USER:PASSWORD@HOST:PORT"
        if status == 407
        else "Ask for that host to be allowed, or add it to NO_PROXY if it needs no proxy"
    )
    return JudgeUnavailable(
        f"The proxy {proxy_name(url)} refused the call to {urlsplit(url).hostname} "
        f"(HTTP {status}). {advice}, and start ragjudge again."
    )


def raise_if_blocked(error: BaseException, url: str) -> None:
    """Say what to do if a certificate or a proxy is in the way, since trying again cannot help."""
    import httpx

    if isinstance(error, ssl.SSLCertVerificationError):
        reason = str(getattr(error, "verify_message", None) or error).rstrip(".")
        raise JudgeUnavailable(
            f"The certificate of {urlsplit(url).hostname} is not trusted ({reason}). If your "
            "company has its own certificate authority, set REQUESTS_CA_BUNDLE to that "
            "authority's PEM file, and start ragjudge again."
        ) from None
    if isinstance(error, httpx.ProxyError) and (status := re.match("40[37]", str(error))):
        raise proxy_refusal(url, int(status[0])) from None
    if cause := error.__cause__ or error.__context__:
        raise_if_blocked(cause, url)


def _is_direct(host: str, proxies: dict[str, str]) -> bool:
    """Tell whether a host is this machine, or in a range that NO_PROXY lists."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if address in ip_network(entry.strip(), strict=False):
                return True
    return address.is_loopback


def _bundles() -> tuple[tuple[str, str], ...]:
    return tuple((name, path) for name in BUNDLE_VARIABLES if (path := os.environ.get(name)))


def _adding(context: ssl.SSLContext, bundles: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    """Add the named bundles. Public authorities stay trusted, so no other call breaks."""
    import certifi

    for name, path in {path: (name, path) for name, path in bundles}.values():
        try:
            context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path,)))
        except OSError as error:
            reason = (
                "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise JudgeUnavailable(
                f"{name} names {path}, which cannot be used ({reason}). Correct it or unset it, "
                "and start ragjudge again."
            ) from None
    context.load_verify_locations(certifi.where())
    return context


def _trust(bundles: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    if not HAS_KEYCHAIN:
        return _context(bundles)
    import truststore

    # Such a context opens one connection at a time, so callers must not share it.
    return _adding(truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT), bundles)


@cache
def _context(bundles: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    # Python's default context is strict from 3.13 on, and refuses many companies' authorities.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    return _adding(context, bundles)


@cache
def _bundle_file(bundles: tuple[tuple[str, str], ...]) -> str:
    trusted = _context(bundles).get_ca_certs(binary_form=True)
    texts = [*map(ssl.DER_cert_to_PEM_cert, trusted)]
    # A server's own certificate can be trusted too, and is not among the authorities.
    texts += [Path(path).read_text("latin-1") for _, path in bundles if Path(path).is_file()]
    with tempfile.NamedTemporaryFile("w", encoding="latin-1", suffix=".pem", delete=False) as file:
        file.write("\n".join(texts))
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return file.name
