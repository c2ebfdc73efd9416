"""A real llama.cpp server on loopback. Its model is too small for its verdicts to mean much."""

import subprocess

import pytest

from ragjudge_core.records import Connection
from tests.support.product import answers, free_port, program, wait_until

KEY = "llama-test-key"
WINDOW = 2048


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """The base URL of a server that wants KEY, and has a context of WINDOW tokens."""
    command = [program("llama-server")]
    from tests.support.gguf_model import model_file

    port, log = free_port(), tmp_path_factory.mktemp("llama") / "server.log"
    command += ["--model", model_file(), "--host", "127.0.0.1", "--port", str(port)]
    command += ["--api-key", KEY, "--ctx-size", str(WINDOW), "--parallel", "1", "--cache-ram", "0"]
    # Its threads spin while they wait for each other, so two crawl on a busy machine.
    command += ["--threads", "1", "--no-webui"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            url = f"http://127.0.0.1:{port}"
            wait_until(lambda: server.poll() is not None or answers(f"{url}/health"))
            assert server.poll() is None, log.read_text()
            yield f"{url}/v1"
        finally:
            server.kill()


@pytest.fixture
def llama(workspace, llama_server):
    """A saved connection to the real server, as a judge."""
    connection = Connection(name="llama", provider="llamacpp", base_url=llama_server, model="smol")
    workspace.connections.save(connection, KEY)
    return workspace.connections.judge("llama")
