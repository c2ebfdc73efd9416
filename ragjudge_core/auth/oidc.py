"""Signing in through an OpenID Connect provider: its settings, and the lists of who may enter."""

import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote

import httpx

from ragjudge_core.errors import Forbidden, UserError, needs_extra
from ragjudge_core.providers import network
from ragjudge_core.records import Role
from ragjudge_core.settings import Settings, listed

DISCOVERY = "/.well-known/openid-configuration"
ENTRY = re.compile(r"([^@*]*@)?[\w-]+(\.[\w-]+)+")
GOOGLE = re.compile(r"(https://)?accounts\.google\.com(/|$)")
ENTRA_TENANT = re.compile(
    r"https://(login\.microsoftonline\.(com|us)|sts\.windows\.net)/(?!9188040d)[0-9a-f-]{36}(/|$)"
)  # The tenant that is left out is that of personal accounts.
CLIENT_SETTINGS = ("oidc_issuer", "oidc_client_id", "oidc_client_secret")


def email_in(claims: Mapping[str, object], settings: Settings) -> str:
    # An Entra tenant's admins set its addresses. It sends no claim of that, and often no email.
    is_controlled = settings.oidc_trust_emails or bool(ENTRA_TENANT.match(settings.oidc_issuer))
    email = claims.get("email") or (is_controlled and claims.get("preferred_username"))
    if not isinstance(email, str) or email.count("@") != 1 or not email.isascii():
        raise Forbidden("The provider gave no usable email for this account. Try another.")
    is_verified = str(claims.get("email_verified", is_controlled)).lower() == "true"  # Or text.
    if not (is_verified or settings.oidc_trust_emails):
        raise Forbidden(
            f"The provider has not verified {email}. Verify it, then sign in again. If it "
            "verifies no one, as Okta can, an admin can set RAGJUDGE_OIDC_TRUST_EMAILS."
        )
    return email.lower()


def is_of_its_domain(email: str, claims: Mapping[str, object], settings: Settings) -> bool:
    """Tell whether the domain's owner runs the account. Google lets anyone use a work email."""
    issuers = (settings.oidc_issuer, str(claims.get("iss")))
    if "hd" in claims or any(map(GOOGLE.match, issuers)):
        return str(claims.get("hd")).lower() == email.partition("@")[2]
    return True


def role_of(email: str, settings: Settings, *, of_its_domain: bool) -> Role | None:
    """Find an email's role. Its own entry beats its domain's, and of two roles the higher wins."""
    for wanted in (email, email.partition("@")[2]) if of_its_domain else (email,):
        for role, entries in _lists(settings).items():
            if wanted in (entry.removeprefix("@") for entry in entries):
                return role
    return None


def client(settings: Settings) -> dict[str, Any]:
    """Build `st.login`'s settings. Its cookie becomes a ticket, so need not outlive a restart."""
    secret = settings.oidc_client_secret
    url = settings.oidc_issuer.rstrip("/").removesuffix(DISCOVERY) + DISCOVERY
    connection = {"verify": network.bundle_file(), "proxy": network.proxy_for(url)}
    # Streamlit asks for a choice of account, which some providers reject. A blank asks for nothing.
    offers_choice = GOOGLE.match(url) or ENTRA_TENANT.match(url)
    return {
        "server_metadata_url": url,
        "client_kwargs": {"trust_env": False, "prompt": "select_account" if offers_choice else ""}
        | {x: given for x, given in connection.items() if given},
        "client_id": settings.oidc_client_id,
        "client_secret": secret.get_secret_value() if secret else "",
        "redirect_uri": f"{settings.site}/oauth2callback",
        "cookie_secret": secrets.token_urlsafe(32),
    }


def check_settings(settings: Settings) -> None:
    lists = _lists(settings)
    if not any(lists.values()) and not any(getattr(settings, name) for name in CLIENT_SETTINGS):
        return
    needed = (*CLIENT_SETTINGS, "public_url")
    if missing := [f"RAGJUDGE_{name.upper()}" for name in needed if not getattr(settings, name)]:
        raise UserError(f"Signing in through OIDC also needs {', '.join(missing)}.")
    if not any(lists.values()):
        raise UserError(
            "No one could sign in through OIDC. "
            "List emails or domains in RAGJUDGE_ADMINS, RAGJUDGE_EDITORS or RAGJUDGE_VIEWERS."
        )
    for role, entries in lists.items():
        for entry in entries:
            if not ENTRY.fullmatch(entry):
                raise UserError(
                    f'RAGJUDGE_{role.upper()}S has "{entry}", which is neither an email nor a '
                    "domain. Write it like lead@example.com or example.com."
                )
    if not find_spec("authlib"):
        raise UserError(needs_extra("Signing in through OIDC", "team"))
    _check_provider(client(settings))


def _lists(settings: Settings) -> dict[Role, list[str]]:
    return {
        "admin": listed(settings.admins),
        "editor": listed(settings.editors),
        "viewer": listed(settings.viewers),
    }


def _check_provider(ours: dict[str, Any]) -> None:
    url = ours["server_metadata_url"]
    if not re.match(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?/", url):
        raise UserError("RAGJUDGE_OIDC_ISSUER must start with https://, unless it is on loopback.")
    try:
        described = httpx.get(url, timeout=10, **network.options(url))
        token_url = described.raise_for_status().json()["token_endpoint"]
        # A provider looks at the client before the code, so a made-up code tests the secret.
        answer = httpx.post(
            token_url,
            auth=(quote(ours["client_id"], safe=""), quote(ours["client_secret"], safe="")),
            data={
                "grant_type": "authorization_code",
                "code": "start-up-check",
                "redirect_uri": ours["redirect_uri"],
            },
            timeout=10,
            **network.options(token_url),
        )
    except (httpx.TransportError, httpx.InvalidURL) as error:
        network.raise_if_blocked(error, url)
        raise UserError(
            f"The OIDC provider cannot be reached ({error}). Check RAGJUDGE_OIDC_ISSUER."
        ) from None
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        raise UserError(
            f"{url} does not describe an OIDC provider. Check RAGJUDGE_OIDC_ISSUER."
        ) from None
    with suppress(ValueError, LookupError, TypeError):
        if answer.json()["error"] in ("invalid_client", "unauthorized_client"):
            raise UserError(
                "The OIDC provider does not accept this client. "
                "Check RAGJUDGE_OIDC_CLIENT_ID and RAGJUDGE_OIDC_CLIENT_SECRET."
            )
