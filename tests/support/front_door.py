"""What stands in front of a shared server: nginx as the manual sets it up, and an OIDC provider."""

import json
import re
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.product import ROOT, answers, free_port, program, wait_until


@contextmanager
def running(*line):
    with subprocess.Popen(list(map(str, line))) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def oidc_provider(public_url, *users):
    """Gives the settings of a client that is registered with it."""
    port = free_port()
    issuer = f"http://127.0.0.1:{port}"
    claims = [f"--user-claims={json.dumps(user)}" for user in users]
    with running(program("oidc-provider-mock"), "-p", port, "-r", "true", "-n", "true", *claims):
        wait_until(lambda: answers(f"{issuer}/.well-known/openid-configuration"))
        wanted = {"redirect_uris": [f"{public_url}/oauth2callback"]}
        client = httpx.post(f"{issuer}/oauth2/clients", json=wanted).json()
        yield {
            "public_url": public_url,
            "oidc_issuer": issuer,
            "oidc_client_id": client["client_id"],
            "oidc_client_secret": client["client_secret"],
        }


@contextmanager
def nginx(folder, port, upstream):
    """The manual's block, with only its ports and the certificate's folder changed."""
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.S)[1]
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}")
    block = block.replace("http://127.0.0.1:8501", upstream)
    block = block.replace("/etc/ssl/ragjudge", str(folder))
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem"
    subject = "-subj /CN=ragjudge -addext subjectAltName=IP:127.0.0.1"
    line = [program("openssl"), *request.split(), *subject.split()]
    subprocess.run(line, cwd=folder, check=True, capture_output=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {scratch}\n{block} }}"
    )
    with running(program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr") as server:
        wait_until(lambda: server.poll() is not None or (folder / "nginx.pid").exists())
        assert server.poll() is None, "nginx refused the manual's configuration."
        yield
