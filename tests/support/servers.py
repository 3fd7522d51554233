"""Servers on the loopback address: static files or a package index, and a proxy."""

import base64
import hashlib
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import trustme


class Server(ThreadingHTTPServer):
    def __init__(self, handler, authority=None):
        super().__init__(("127.0.0.1", 0), handler)
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if authority else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Quiet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


class Files(Server):
    """Serves `folder`, and its wheels as an index under /simple/.

    `intercept(handler, body)` may answer in the server's place, and then returns True.
    """

    def __init__(self, folder, authority=None, password=None):
        super().__init__(_FileHandler, authority)
        self.folder, self.password = folder, password
        self.intercept = lambda handler, body: False
        self.sent = 0
        self.uploaded = {}  # the day of each wheel, by its file's name
        self.listed = "*.whl"
        self.attributes = {}  # further ones for each file's link


class _FileHandler(Quiet):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        expected = "Basic " + base64.b64encode(f"user:{server.password}".encode()).decode()
        if server.password and self.headers["Authorization"] != expected:
            return self.answer(401, b"")
        body = self.content(unquote(self.path))
        if body is None:
            return self.answer(404, b"")
        if server.intercept(self, body):
            self.close_connection = True
            return None
        return self.answer(*self.ranged(body))

    do_HEAD = do_GET

    def ranged(self, body):
        start, _, end = self.headers.get("Range", "").removeprefix("bytes=").partition("-")
        if not start or end:
            return 200, body, {}
        place = f"bytes {start}-{len(body) - 1}/{len(body)}"
        return 206, body[int(start) :], {"Content-Range": place}

    def content(self, path):
        if not path.startswith("/simple/"):
            file = self.server.folder / path.lstrip("/")
            return file.read_bytes() if file.is_file() else None
        name = path.split("/")[2].replace("-", "_")
        return (
            "\n".join(
                map(self.link, self.server.folder.glob(f"{name}-{self.server.listed}"))
            ).encode()
            or None
        )

    def link(self, wheel):
        target = f"/{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}"
        day = self.server.uploaded.get(wheel.name)
        dated = f' data-upload-time="{day}T12:00:00Z"' if day else ""
        more = self.server.attributes.get(wheel.name, "")
        return f'<a href="{target}"{dated}{more}>{wheel.name}</a>'

    def answer(self, status, body, headers=None, *, only=None):
        """With `only`, the body breaks off after that many bytes."""
        self.send_response(status)
        # The worst of both: pages may be kept for long, and files not at all.
        kept = {"Cache-Control": "max-age=600"} if self.path.startswith("/simple/") else {}
        headers = {"Content-Length": len(body), **kept, **(headers or {})}
        for key, value in (headers | {"Content-Type": "text/html"}).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.server.sent += len(body[:only])
            self.wfile.write(body[:only])


class Proxy(Server):
    """Tunnels every CONNECT to `target`, another server of the test."""

    def __init__(self, target):
        super().__init__(_ProxyHandler)
        self.target = target


class _ProxyHandler(Quiet):
    def do_CONNECT(self):
        self.server.requests.append(self.path)
        self.close_connection = True
        with socket.create_connection(self.server.target.server_address) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                other[ready[0]].sendall(data)


def private_authority(folder):
    """A certificate authority, and the file that trusts it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return authority, folder / "authority.pem"


def trust_too(machine, authority):
    """Beside those that the machine needs for the package index."""
    known = machine.env.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile
    both = Path(known).read_bytes() + b"\n" + Path(authority).read_bytes()
    (machine.root / "both.pem").write_bytes(both)
    machine.env["SSL_CERT_FILE"] = str(machine.root / "both.pem")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def closed_port_url():
    return f"http://127.0.0.1:{free_port()}"
