"""Real servers with a small model: llama.cpp, and Ollama."""

import os
import subprocess
from pathlib import Path

import httpx
import pytest

from support import places
from support.machine import wait_for
from support.servers import free_port
from support.system import missing
from support.wheels import CHECKOUT

SCRIPT = CHECKOUT / "scripts" / "model-server"


def _set_up():
    (CHECKOUT / ".cache").mkdir(exist_ok=True)
    with places.in_turn(CHECKOUT / ".cache/model-server.lock"):  # Each pytest worker comes here.
        setup = subprocess.run([SCRIPT, "--set-up"], capture_output=True, text=True)
    if setup.returncode:
        said = " ".join(setup.stderr.split())[-300:]
        missing(f"llama.cpp, and scripts/model-server --set-up failed: {said}")


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """Its base URL. It remembers prompts, so a test must make its own unique."""
    _set_up()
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


@pytest.fixture
def ollama(machine):
    """Its address. It has the model `smollm2`, and a context of 2,048 tokens."""
    _set_up()
    if not (program := CHECKOUT / ".cache/ollama/bin/ollama").exists():
        missing("Ollama, which .ci/run installs")
    folder = Path(os.getenv("MODEL_SERVER_DIR") or CHECKOUT / ".cache/model-server")
    template = (CHECKOUT / "scripts/smollm/ollama.template").read_text()
    (recipe := machine.root / "Modelfile").write_text(
        f'FROM {folder}/smollm2-135m.gguf\nTEMPLATE """{template}"""\n'
        "PARAMETER num_predict 8\nPARAMETER num_thread 1\nPARAMETER temperature 0\n"
    )
    address = f"127.0.0.1:{free_port()}"
    env = {"OLLAMA_HOST": address, "OLLAMA_CONTEXT_LENGTH": 2048, "OLLAMA_NO_CLOUD": 1}
    machine.start(program, "serve", env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: not machine.run(program, "list", env=env, status=None).returncode)
    machine.run(program, "create", "smollm2", "-f", recipe, env=env)
    return f"http://{address}"
