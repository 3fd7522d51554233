"""Promises 1 and 4 for real servers, each of which has its own way to start new processes."""

import contextlib
import json
import os
import signal
import socket
import subprocess

import httpx
import psutil
import pytest

from support.machine import wait_for
from support.servers import free_port

pytestmark = pytest.mark.registry

# Each worker calls this as it starts or works. The version is read from the disk at that moment.
REPORT = """
import importlib.metadata, json, os, sys

def report():
    said = [sys.prefix, importlib.metadata.version({app!r}), sys.modules[{module!r}].__file__]
    with open({file!r}, "a") as file:
        print(json.dumps([os.getpid(), *said]), file=file)
    return str(os.getpid())
"""


class Server:
    """A real program that is installed at one version, and runs on while it is updated."""

    def __init__(self, machine, app, old, new, module=None):
        self.machine, self.app, self.old, self.new = machine, app, old, new
        machine.moorage("install", f"{app}=={old}")
        self.build = machine.active(app)
        self.file, self.log = machine.root / "reports", machine.root / "log"
        self.file.touch()
        self.report_code = REPORT.format(app=app, module=module or app, file=str(self.file))
        self.port = free_port()

    def write(self, path, code):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.report_code + code)

    def start(self, *command):
        self.command = str(self.machine.bin / command[0])
        with open(self.log, "w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = self.machine.start(*command, **streams)

    def request(self, path="/", method="GET"):
        """The answer, or None if the server is not there just now."""
        with contextlib.suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{self.port}{path}"
            answer = httpx.request(method, url, trust_env=False, timeout=60)
            return answer.raise_for_status().text

    def reports(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def workers(self):
        """Each that has reported so far, in order."""
        return list(dict.fromkeys(pid for pid, *_ in self.reports()))

    def await_workers(self, count):
        wait_for(lambda: len(self.workers()) >= count)

    def await_answer_from(self, workers):
        wait_for(lambda: self.request() in map(str, workers))

    def processes(self):
        """Their command lines. By HOME and not by descent, so that orphans count too."""
        found = {}
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_ours = process.environ().get("HOME") == str(self.machine.user)
                if is_ours and process.pid != os.getpid() and (words := process.cmdline()):
                    found[process.pid] = words
        return found

    def prune(self):
        self.machine.moorage("prune", "--app", self.app, "--keep", 0)
        return set(self.machine.versions(self.app))

    def update(self):
        self.machine.moorage("update", self.app, "--to", self.new)
        assert self.machine.active(self.app).name.startswith(f"{self.new}-")
        self.assert_on_its_build()

    def assert_on_its_build(self):
        for _, prefix, version, module in self.reports():
            assert (prefix, version) == (str(self.build), self.old)
            assert module.startswith(f"{self.build}/")
        # The launched process and its forks show the command. All others name the build.
        launched = [str(self.build.parents[1] / "start/bin/python"), self.command]
        others = {words[0] for words in self.processes().values() if words[:2] != launched}
        assert others <= {f"{self.build}/bin/python"}
        assert self.prune() == {self.old, self.new}

    def assert_pruned_once_ended(self, pid=None):
        os.kill(pid or self.process.pid, signal.SIGTERM)
        wait_for(lambda: not self.processes())
        assert self.prune() == {self.new}


def test_flasks_reloader(machine):
    server = Server(machine, "flask", "3.1.2", "3.1.3")
    code = "import flask\napp = flask.Flask(__name__)\napp.get('/')(report)\n"
    server.write(source := machine.work / "app.py", code)
    server.start("flask", "run", "--debug", "--port", server.port)
    first = wait_for(server.request)
    server.update()

    source.touch()
    wait_for(lambda: server.request() not in (None, first))
    server.assert_on_its_build()
    os.killpg(server.process.pid, signal.SIGTERM)
    server.assert_pruned_once_ended()


def test_gunicorn_through_a_reload_and_a_new_master(machine):
    server = Server(machine, "gunicorn", "26.2.0", "27.0.1")
    code = """
report()
def app(environ, start):
    start("200 OK", [])
    return [report().encode()]
"""
    server.write(machine.work / "app.py", code)
    server.start("gunicorn", "--workers", 2, "--bind", f"127.0.0.1:{server.port}", "app:app")
    server.await_workers(2)
    server.update()

    server.process.send_signal(signal.SIGHUP)
    server.await_workers(4)
    server.await_answer_from(server.workers()[2:])
    server.assert_on_its_build()

    server.process.send_signal(signal.SIGUSR2)  # It execs its own command line in a child.
    server.await_workers(6)
    new_master = psutil.Process(server.workers()[-1]).ppid()
    server.process.terminate()
    server.process.wait(60)
    server.await_answer_from(server.workers()[4:])
    server.assert_on_its_build()
    server.assert_pruned_once_ended(new_master)


def test_uvicorn_replacing_a_killed_worker(machine):
    server = Server(machine, "uvicorn", "0.57.0", "0.58.0")
    code = """
report()
async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": report().encode()})
"""
    server.write(machine.work / "app.py", code)
    server.start("uvicorn", "--workers", 2, "--lifespan=off", "--port", server.port, "app:app")
    server.await_workers(2)
    server.update()

    for pid in (killed := server.workers()):
        os.kill(pid, signal.SIGKILL)
    server.await_workers(len(killed) + 2)
    server.await_answer_from(server.workers()[len(killed) :])
    server.assert_on_its_build()
    server.assert_pruned_once_ended()


def test_jupyter_starting_and_restarting_a_kernel(machine):
    server = Server(machine, "jupyterlab", "4.6.7", "4.7.0", module="ipykernel")
    server.write(machine.user / ".ipython/profile_default/startup/report.py", "report()\n")
    options = "--no-browser", "--allow-root", "--IdentityProvider.token=secret"
    server.start("jupyter-lab", "--ip=127.0.0.1", f"--port={server.port}", *options)
    wait_for(lambda: server.request("/api"))
    server.update()

    kernel = json.loads(server.request("/api/kernels?token=secret", "POST"))["id"]
    server.await_workers(1)
    server.request(f"/api/kernels/{kernel}/restart?token=secret", "POST")
    server.await_workers(2)
    # Its page comes from data files that the package put under the environment's share/.
    assert f'"appVersion": "{server.old}"' in server.request("/lab?token=secret")
    server.assert_on_its_build()
    server.assert_pruned_once_ended()


def test_celery_replacing_its_pool_and_then_itself(machine):
    server = Server(machine, "celery", "5.6.3", "5.7.0")
    code = """
import celery.signals
app = celery.Celery(broker="filesystem://")
app.conf.worker_pool_restarts = True
app.conf.broker_transport_options = {"data_folder_in": "queue", "data_folder_out": "queue"}
app.task(report, name="report")
celery.signals.worker_process_init.connect(lambda **_: report(), weak=False)
"""
    server.write(machine.work / "tasks.py", code)
    (machine.work / "queue").mkdir()
    options = "--pool=prefork", "--concurrency=1", "--max-tasks-per-child=1", "--without-mingle"
    server.start("celery", "--app=tasks", "worker", *options)
    server.await_workers(1)
    server.update()

    machine.run("celery", "--app=tasks", "call", "report")
    server.await_workers(2)
    first, second = server.workers()
    assert [pid for pid, *_ in server.reports()] == [first, first, second]

    control = "control", "--timeout=60", f"--destination=celery@{socket.gethostname()}"
    machine.run("celery", "--app=tasks", *control, "pool_restart")
    server.await_workers(3)
    server.assert_on_its_build()

    server.process.send_signal(signal.SIGHUP)  # It execs its own command line.
    server.await_workers(4)
    server.assert_on_its_build()
    server.assert_pruned_once_ended()
