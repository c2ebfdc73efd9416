import json
import time
from base64 import b64decode
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote_plus

import pytest

from ragjudge_core.auth import access as module
from ragjudge_core.auth import oidc
from ragjudge_core.auth.access import TICKET_SECONDS, TRIES, TRIES_SECONDS, Access, check_settings
from ragjudge_core.errors import Forbidden, Invalid, UserError
from ragjudge_core.features.backups import Backups
from ragjudge_core.records import Person
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace
from tests.support.front_door import oidc_provider
from tests.support.product import free_port, numbered_samples

PASSWORDS = {"password": "pässword", "editor_password": "edit", "viewer_password": "view"}
ENTRA = "https://login.microsoftonline.com/0b5f3c1e-0000-4000-8000-123456789abc/v2.0"
OIDC = {
    "public_url": "https://tools.example.com/ragjudge",
    "oidc_issuer": "http://127.0.0.1:9",
    "oidc_client_id": "ragjudge",
    "oidc_client_secret": "hush",
    "admins": "Lead@example.com",
    "editors": "@example.com",
    "viewers": "intern@example.com, partner.example",
}


@pytest.fixture(autouse=True)
def fresh(home, monkeypatch):
    monkeypatch.setattr(module, "_failures", {})


def access(**settings):
    return Access(Workspace(settings=Settings(**settings)))


def bare(**given):
    return {"iat": int(time.time())} | given


def claims(email, **more):
    return {"email": email, "email_verified": True, "iat": int(time.time())} | more


def later(monkeypatch, seconds):
    moment = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: moment)


@pytest.mark.parametrize(
    ("password", "role"), [("pässword", "admin"), ("edit", "editor"), ("view", "viewer")]
)
def test_password_gives_its_role_until_it_changes(password, role):
    ticket = access(**PASSWORDS).sign_in(" Team  lead ", password)
    assert access(**PASSWORDS).holder(ticket) == Person(name="Team lead", role=role)
    assert access(password="another").holder(ticket) is None
    assert access(**PASSWORDS).holder("forged é") is None


@pytest.mark.parametrize(("name", "password"), [("Lead", "wrong"), ("Lead", ""), (" ", "right")])
def test_sign_in_needs_a_name_and_the_password(name, password):
    with pytest.raises(Invalid):
        access(password="right").sign_in(name, password)


def test_ticket_ends_at_sign_out_or_after_a_week(monkeypatch):
    door = access(**PASSWORDS)
    first, second = door.sign_in("Lead", "view"), door.sign_in("Lead", "view")
    door.sign_out(first)
    assert not door.holder(first)
    assert door.holder(second)
    later(monkeypatch, TICKET_SECONDS + 1)
    assert not door.holder(second)


def test_wrong_passwords_make_only_that_address_wait(monkeypatch):
    for _ in range(TRIES):
        access(**PASSWORDS).sign_in("Lead", "view", "here")
        with pytest.raises(Invalid):
            access(**PASSWORDS).sign_in("Lead", "guess", "here")
    with pytest.raises(Forbidden, match=r"Try again in \d+ seconds"):
        access(**PASSWORDS).sign_in("Lead", "pässword", "here")
    assert access(**PASSWORDS).sign_in("Lead", "pässword", "there")
    later(monkeypatch, TRIES_SECONDS + 1)
    assert access(**PASSWORDS).sign_in("Lead", "pässword", "here")


@pytest.mark.parametrize(
    ("email", "role"),
    [
        ("LEAD@example.com", "admin"),
        ("qa@example.com", "editor"),
        ("intern@example.com", "viewer"),
        ("lead@partner.example", "viewer"),
    ],
)
def test_listed_email_gets_its_role_while_it_is_listed(email, role):
    ticket = access(**OIDC).admit(claims(email))
    assert access(**OIDC).holder(ticket) == Person(name=email.lower(), role=role)
    assert not access(**OIDC | {"admins": "", "editors": "", "viewers": "x.example"}).holder(ticket)
    assert not access(**OIDC | {"oidc_issuer": "http://127.0.0.1:10"}).holder(ticket)


@pytest.mark.parametrize(
    "given",
    [
        claims("qa@notexample.com"),
        claims("qa@sub.example.com"),
        claims("qa@other.example@example.com"),
        claims("example.com"),
        claims(None),
        claims("lead@example.com", email_verified=False),
        claims("lead@example.com", email_verified="false"),
    ],
)
def test_unlisted_or_unverified_email_is_refused(given):
    with pytest.raises(Forbidden):
        access(**OIDC).admit(given)


@pytest.mark.parametrize(
    ("given", "settings", "admitted"),
    [
        (claims("qa@example.com", iss="https://accounts.google.com"), {}, False),
        (claims("qa@example.com", iss="accounts.google.com", hd="example.com"), {}, True),
        (claims("qa@example.com", hd="other.example"), {}, False),
        (claims("lead@example.com", iss="https://accounts.google.com"), {}, True),
        (claims(None, preferred_username="QA@example.com"), {}, False),
        (bare(preferred_username="QA@example.com"), {"oidc_issuer": ENTRA}, True),
        (bare(email="qa@example.com"), {"oidc_issuer": ENTRA}, True),
        (bare(email="qa@example.com"), {"oidc_issuer": ENTRA[:34] + "common/v2.0"}, False),
        (bare(email="qa@example.com"), {}, False),
        (claims("qa@other.example", preferred_username="lead@example.com"), {}, False),
        (claims("qa@example.com", email_verified=False), {"oidc_trust_emails": True}, True),
    ],
)
def test_google_entra_and_okta_are_read_as_each_means_it(given, settings, admitted):
    door = access(**OIDC | settings)
    if admitted:
        assert door.holder(door.admit(given))
    else:
        with pytest.raises(Forbidden):
            door.admit(given)


def test_a_name_typed_beside_a_password_earns_no_listed_role():
    door = access(**OIDC, **PASSWORDS)
    assert door.holder(door.sign_in("lead@example.com", "view")).role == "viewer"


def test_sign_out_reaches_a_tab_that_holds_the_same_token():
    door, token = access(**OIDC), claims("qa@example.com", nonce="once")
    door.sign_out(door.admit(token))
    assert not door.holder(door.admit(token))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"password": "same", "viewer_password": "same"}, "same password"),
        ({"password": "set", "no_sign_in": True}, "Drop one"),
        ({"admins": "lead@example.com"}, "needs RAGJUDGE_OIDC_ISSUER"),
        (OIDC | {"oidc_client_secret": None}, "needs RAGJUDGE_OIDC_CLIENT_SECRET"),
        (OIDC | {"public_url": "tools.example.com"}, "Write RAGJUDGE_PUBLIC_URL like"),
        (OIDC | {"admins": "", "editors": "", "viewers": ""}, "No one could sign in"),
        (OIDC | {"viewers": "*@example.com"}, "RAGJUDGE_VIEWERS has"),
        (OIDC | {"oidc_issuer": "localhost"}, "must start with https"),
    ],
)
def test_bad_setting_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        check_settings(Settings(**settings))


@pytest.mark.programs
def test_provider_is_asked_about_the_issuer_and_the_client():
    with oidc_provider(OIDC["public_url"]) as client:
        check_settings(Settings(**OIDC | client))
        for change, message in [
            ({"oidc_client_secret": "wrong"}, "does not accept this client"),
            ({"oidc_issuer": client["oidc_issuer"] + "/realm"}, "does not describe"),
            ({"oidc_issuer": f"http://127.0.0.1:{free_port()}"}, "cannot be reached"),
        ]:
            with pytest.raises(UserError, match=message):
                check_settings(Settings(**OIDC | client | change))


def test_secret_is_encoded_as_the_standard_says_and_keycloaks_refusal_is_known(stand_in):
    class Provider(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(token_endpoint=f"{stand_in.url}/token")

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            given = unquote_plus(b64decode(self.headers["authorization"].split()[1]).decode())
            self.send(error="invalid_grant" if given == "ragjudge:a+b/%" else "unauthorized_client")

        def send(self, **body):
            self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{json.dumps(body)}".encode())

    stand_in.RequestHandlerClass, ours = Provider, OIDC | {"oidc_issuer": stand_in.url}
    check_settings(Settings(**ours | {"oidc_client_secret": "a+b/%"}))
    with pytest.raises(UserError, match="does not accept this client"):
        check_settings(Settings(**ours))


@pytest.mark.parametrize(
    ("issuer", "prompt"),
    [("https://ours.logto.app/oidc", ""), ("https://accounts.google.com", "select_account")],
)
def test_choice_of_account_is_asked_only_where_it_is_offered(issuer, prompt):
    client = oidc.client(Settings(**OIDC | {"oidc_issuer": issuer}))
    assert client["client_kwargs"]["prompt"] == prompt


def test_sign_out_outlasts_a_restart_and_a_restore(either_database, workspace, tmp_path):
    door = access(**PASSWORDS)
    ticket = door.sign_in("Lead", "view")
    workspace.datasets.add("Rows", numbered_samples(1))
    Backups(workspace).write(tmp_path / "backup")
    door.sign_out(ticket)
    door.sign_out(ticket)
    Backups(workspace).restore(tmp_path / "backup", replace=True)
    assert not door.holder(ticket)
    assert access(**PASSWORDS).holder(door.sign_in("Lead", "view"))
