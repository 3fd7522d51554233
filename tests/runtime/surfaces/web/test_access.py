"""Who gets in."""

import re
import socket

import psutil
import pytest

from support.conversations import sessions
from support.serving import Serving
from support.wheels import CHECKOUT

PROMPT = {"text": "hello"}


def test_it_listens_on_loopback_alone(serving):
    sockets = psutil.Process(serving.process.pid).net_connections()
    assert [x.laddr for x in sockets if x.status == "LISTEN"] == [("127.0.0.1", serving.port)]


def test_every_route_demands_the_token(machine, serving):
    source = (CHECKOUT / "runtime/moorage_runtime/surfaces/web/routes.py").read_text()
    routes = re.findall(r'route\("(\w+) (.+?)"', source)
    assert ("POST", "/api/sessions") in routes
    for given in None, "Bearer", f"Bearer {serving.token[:-1]}", serving.token, b"Bearer \xe9":
        headers = {"authorization": given} if given else {"cookie": f"token={serving.token}"}
        for method, path in routes:
            assert serving.request(method, path, headers=headers, json=PROMPT).status_code == 401
    assert sessions(machine, "--all") == []


def test_other_hosts_and_origins_are_refused_even_with_the_token(machine, serving):
    port = serving.port
    hosts = f"rebound.invalid:{port}", f"localhost.invalid:{port}", f"127.0.0.1:{port}@a.invalid"
    origins = "http://site.invalid", "null", f"http://127.0.0.1:{port + 1}"
    for header in [{"host": x} for x in hosts] + [{"origin": x} for x in origins]:
        for method, path in ("GET", "/"), ("POST", "/api/sessions"), ("OPTIONS", "/api/sessions"):
            headers = serving.authorization | header
            assert serving.request(method, path, headers=headers, json=PROMPT).status_code == 403
    assert sessions(machine, "--all") == []
    forwarded = serving.authorization | {"host": "localhost:9", "origin": "http://localhost:9"}
    serving.call("GET", "sessions", 200, headers=forwarded)


def test_every_response_has_the_policy(serving):
    for path in "/", "/assets/main.js", "/assets/..%2Froutes.py", "/api/sessions":
        response = serving.request("GET", path, headers={})
        policy = response.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert (response.status_code == 200) == (path in ("/", "/assets/main.js"))


def test_a_large_body_is_refused_before_it_is_read(machine, serving):
    with socket.create_connection(("127.0.0.1", serving.port)) as connection:
        connection.sendall(
            f"POST /api/sessions HTTP/1.1\r\nhost: localhost\r\ncontent-length: {1 << 40}\r\n"
            f"authorization: Bearer {serving.token}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    in_chunks = iter([b'{"text": "', b"x" * (4 << 20), b'"}'])
    assert serving.request("POST", "/api/sessions", content=in_chunks).status_code == 413
    assert sessions(machine, "--all") == []


@pytest.mark.slow
def test_a_token_is_private_and_good_for_one_run(machine, serving):
    folder, first = machine.home / "serve", serving.authorization
    modes = [x.stat().st_mode & 0o777 for x in (folder, folder / "token", folder / "secret")]
    assert modes == [0o700, 0o600, 0o600]
    key = serving.get("pairing")
    assert Serving(machine).get("pairing") != key  # on another port
    serving.kill()
    serving.start()
    serving.call("GET", "sessions", 401, headers=first)
    assert (folder / "token").read_text() == f"{serving.token}\n" and serving.get("pairing") == key
    (folder / "secret").write_text("")
    assert "holds no secret" in machine.moorage("serve", "--port", 0, status=1).stderr


def test_a_taken_port_is_named(machine, serving):
    refused = machine.moorage("serve", "--port", serving.port, status=1)
    assert f"cannot listen on port {serving.port}: Address already in use" in refused.stderr
