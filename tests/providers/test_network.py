import json
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from importlib import import_module
from importlib.util import find_spec

import pytest

from ragjudge_core.auth import oidc
from ragjudge_core.errors import UserError
from ragjudge_core.providers import http, network
from ragjudge_core.providers.embedded import cache, catalog
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.settings import Settings
from tests.support import company
from tests.support.product import FIXTURES, in_process
from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in list(os.environ):
        if name in network.BUNDLE_VARIABLES or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(http, "_thread", threading.local())


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return company.authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def secure(authority):
    with company.behind_tls(StandIn(), authority[1]) as server:
        yield server


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    # Every server here is on loopback, which otherwise takes no proxy.
    monkeypatch.setattr(network, "_is_direct", lambda *_: False)
    with company.proxy(tmp_path) as found:
        yield found


def judge_at(url):
    file = FIXTURES / "bedrock_rag.jsonl"
    return in_process("run", file, "-m", "helpfulness", "--judge", "openai:m", "--base-url", url)


def test_an_untrusted_certificate_pauses_the_run_and_names_the_cure(home, secure):
    done = judge_at(secure.url)
    assert (done.returncode, secure.requests) == (3, [])
    assert "set REQUESTS_CA_BUNDLE" in done.stderr
    assert "base URL" not in done.stderr


@pytest.mark.parametrize("variable", network.BUNDLE_VARIABLES)
def test_a_companys_authority_is_trusted(home, secure, authority, monkeypatch, variable):
    monkeypatch.setenv(variable, authority[0])
    assert (judge_at(secure.url).returncode, len(secure.requests)) == (0, 6)


def test_the_systems_certificates_are_trusted(secure, authority, tmp_path, monkeypatch):
    (tmp_path / "company.pem").symlink_to(authority[0])
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # OpenSSL looks for the system's here.
    network._context.cache_clear()
    try:
        assert http.post(f"{secure.url}/chat/completions", {}, b'{"messages": []}').status == 200
    finally:
        network._context.cache_clear()


@pytest.mark.parametrize("keychain", [False, True])
def test_a_silent_host_holds_up_no_other(secure, authority, monkeypatch, keychain):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", authority[0])
    monkeypatch.setattr(network, "HAS_KEYCHAIN", keychain)
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        pool.submit(http.post, f"https://127.0.0.1:{silent.getsockname()[1]}", {}, b"{}")
        with silent.accept()[0] as waiting:
            waiting.recv(2**16)
            reply = http.post(f"{secure.url}/chat/completions", {}, b'{"messages": []}')
            assert reply.status == 200
            waiting.setblocking(False)
            with pytest.raises(BlockingIOError):  # The first caller has not given up yet.
                waiting.recv(1)


def test_a_stale_bundle_is_named_and_stops_only_tls(home, secure, stand_in, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/no/such/file.pem")
    done = judge_at(secure.url)
    assert done.returncode == 3
    assert "SSL_CERT_FILE names /no/such/file.pem" in done.stderr
    assert judge_at(stand_in.url).returncode == 0


@pytest.mark.programs
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_calls_go_through_the_proxy_and_a_407_is_the_proxys(
    home, secure, stand_in, authority, proxy, monkeypatch, no_long_waits, scheme
):
    server, (address, log) = secure if scheme == "https" else stand_in, proxy
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", authority[0])
    monkeypatch.setenv(f"{scheme}_proxy", address)
    done = judge_at(server.url)
    assert (done.returncode, server.requests) == (3, [])
    # Over plain HTTP, tinyproxy may hang up before its refusal has been read.
    assert f"proxy {address}{' refused' if scheme == 'https' else ''}" in done.stderr
    monkeypatch.setenv(f"{scheme}_proxy", f"http://user:{company.PROXY_PASSWORD}@{address}")
    assert (judge_at(server.url).returncode, len(server.requests)) == (0, 6)
    assert f"127.0.0.1:{server.server_port}" in log.read_text()


@pytest.mark.parametrize(
    ("host", "direct"),
    [
        *(
            (x, True)
            for x in ("localhost:8000", "127.0.0.2", "[::1]", "10.1.2.3", "a.corp.example")
        ),
        *((x, False) for x in ("11.1.2.3", "api.example", "notcorp.example")),
    ],
)
def test_no_proxy_takes_ranges_and_this_machine_is_always_direct(monkeypatch, host, direct):
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", ".corp.example, 10.0.0.0/8")
    assert network.proxy_for(f"https://{host}/v1") == (None if direct else "socks5://127.0.0.1:9")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("socks5://user:hush@127.0.0.1:9", "proxy 127.0.0.1:9"),
        ("ftp://user:hush@x", "cannot be used"),
    ],
)
def test_a_proxy_that_fails_is_named_without_its_password(
    home, stand_in, no_long_waits, monkeypatch, given, said
):
    monkeypatch.setattr(network, "_is_direct", lambda *_: False)
    monkeypatch.setenv("ALL_PROXY", given)
    done = judge_at(stand_in.url)
    assert (done.returncode, said in done.stderr, "hush" in done.stderr) == (3, True, False)


class Anything(BaseHTTPRequestHandler):
    """It answers as a sign-in provider, as S3 and as the model hub."""

    def do_GET(self):
        body = json.dumps({"token_endpoint": self.server.url}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass


S3 = "ragjudge_core.features.bedrock_jobs.locations"


def test_sign_in_aws_and_the_download_trust_the_same(secure, authority, tmp_path, monkeypatch):
    secure.RequestHandlerClass, url = Anything, secure.url.removesuffix("/v1")
    aws = {"ENDPOINT_URL": url, "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "MAX_ATTEMPTS": "1"}
    hub = {"HF_ENDPOINT": url, "RAGJUDGE_S3_BUCKETS": "bucket"}
    for name, value in ({f"AWS_{name}": value for name, value in aws.items()} | hub).items():
        monkeypatch.setenv(name, value)
    client = {"oidc_issuer": url, "oidc_client_id": "a", "oidc_client_secret": "b"}
    settings = Settings(**client, public_url="http://localhost", admins="example.com")

    def from_s3():
        with (tmp_path / "object").open("wb") as file:
            import_module(S3)._download("s3://bucket/key", file)

    def from_the_hub():
        cache.download(catalog.RERANKER, tmp_path, lambda *_: None)

    calls = (lambda: oidc.check_settings(settings), from_the_hub)
    calls += (from_s3,) if find_spec(S3.rpartition(".")[0]) else ()  # A fork may delete it.
    for call in calls:
        with pytest.raises(UserError, match="REQUESTS_CA_BUNDLE"):
            call()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", authority[0])
    for call in calls:
        call()

    from authlib.integrations.httpx_client import OAuth2Client

    with OAuth2Client(**oidc.client(settings)["client_kwargs"]) as as_streamlit_makes_it:
        assert as_streamlit_makes_it.request("GET", url, withhold_token=True).is_success


def test_ollamas_listening_address_is_called_on_loopback(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "0.0.0.0")
    assert PRESETS["ollama"].base_url == "http://127.0.0.1:11434/v1"
