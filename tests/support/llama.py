"""A real llama.cpp server, for tests marked `llama`."""

import fcntl
import subprocess

import httpx
import pytest

from support.machine import wait_for
from support.servers import free_port
from support.system import missing
from support.wheels import CHECKOUT

SCRIPT = CHECKOUT / "scripts" / "model-server"


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """Its base URL. It remembers prompts, so a test must make its own unique."""
    with SCRIPT.open() as lock:  # Each pytest worker comes here.
        fcntl.flock(lock, fcntl.LOCK_EX)
        setup = subprocess.run([SCRIPT, "--set-up"], capture_output=True, text=True)
    if setup.returncode:
        said = " ".join(setup.stderr.split())[-300:]
        missing(f"llama.cpp, and scripts/model-server --set-up failed: {said}")
    port = free_port()
    log = tmp_path_factory.mktemp("llama") / "log"
    with log.open("w") as output:
        server = subprocess.Popen([SCRIPT, str(port)], stdout=output, stderr=output)

    def is_ready():
        assert server.poll() is None, log.read_text()
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    try:
        wait_for(is_ready, 180)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()
