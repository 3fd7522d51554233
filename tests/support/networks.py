"""A company's network: a private index beside a public one, proxies, certificates, a keyring."""

import re
import select
import shutil
import socket
import socketserver
import ssl
import stat
import threading

from support import servers, toy, wheels

PASSWORD = "hunter2"
BACKEND = """
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    (wheel,) = [name for name in os.listdir() if name.endswith(".whl")]
    shutil.copy(wheel, folder)
    return wheel
"""


class Index(servers.Files):
    def __init__(self, folder, authority=None, password=None):
        folder.mkdir(exist_ok=True)
        super().__init__(folder, authority, password)
        self.simple = f"{self.url}/simple"

        class Challenging(self.RequestHandlerClass):
            def end_headers(self):
                self.send_header("WWW-Authenticate", 'Basic realm="private"')  # git waits for it
                super().end_headers()

        self.RequestHandlerClass = Challenging

    @property
    def with_login(self):
        return self.simple.replace("://", f"://user:{self.password}@")

    def toy(self, version, **options):
        return toy.wheel(self.folder, version, **options)

    def library(self, version, name="lib", **options):
        return wheels.write(self.folder, name, version, {f"{name}.py": ""}, **options)

    def sdist(self, version, name="toy"):
        return source_archive(self.toy(version, name=name), f"{name}-{version}")

    def require_client_certificate(self, authority, folder):
        """Gives the file of one that it accepts."""
        authority.configure_trust(self.socket.context)
        self.socket.context.verify_mode = ssl.CERT_REQUIRED
        issued = authority.issue_cert("client@example.invalid")
        issued.private_key_and_cert_chain_pem.write_to_path(folder / "client.pem")
        return folder / "client.pem"


def project_of(wheel, folder, build_requires=()):
    """A project whose build gives this wheel."""
    folder.mkdir(exist_ok=True)
    for old in folder.glob("*.whl"):
        old.unlink()
    name, version = wheel.name.split("-")[:2]
    wheel.rename(folder / wheel.name)
    (folder / "backend.py").write_text(BACKEND)
    (folder / "PKG-INFO").write_text(f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n")
    (folder / "pyproject.toml").write_text(
        f"[build-system]\nrequires = {list(build_requires)}\n"
        'build-backend = "backend"\nbackend-path = ["."]\n'
    )
    return folder


def source_archive(wheel, stem):
    project = project_of(wheel, wheel.parent / stem)
    shutil.make_archive(str(project), "gztar", project.parent, stem)
    return project.parent / f"{stem}.tar.gz"


class Socks(socketserver.ThreadingTCPServer):
    """A SOCKS5 proxy that connects everyone to `target`, another server of the test."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _SocksHandler)
        self.target, self.connections = target, 0
        self.url = f"socks5://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _SocksHandler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        self.server.connections += 1
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        kind = self.rfile.read(4)[3]
        self.rfile.read(({1: 4, 4: 16}.get(kind) or self.rfile.read(1)[0]) + 2)
        with socket.create_connection(self.server.target.server_address) as far:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            other = {far: self.connection, self.connection: far}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                other[ready[0]].sendall(data)


def clear_settings(machine):
    """Whatever the person who runs the tests has set up for their own network."""
    for name in [n for n in machine.env if re.fullmatch(r"(?i)(PIP|UV)_.*|.*_PROXY|NETRC", n)]:
        del machine.env[name]
    machine.env |= {"XDG_CONFIG_DIRS": str(machine.root / "etc"), "UV_HTTP_RETRIES": "0"}
    machine.env["UV_PYTHON_DOWNLOADS"] = "never"


def configure(machine, tool, text):
    path = machine.user / ".config" / {"pip": "pip/pip.conf", "uv": "uv/uv.toml"}[tool]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o600)
    return path


def add_keyring(machine):
    """The command that uv and pip call, with the password of `user`."""
    (machine.bin / "keyring").write_text(
        f'#!/bin/sh\n[ "$1 $3" = "get user" ] && echo {PASSWORD}\n'
    )
    (machine.bin / "keyring").chmod(0o755)


def readable_with(text, folder):
    """The files below `folder` that hold `text`, and that other users can reach and read."""
    found = []
    for path in folder.iterdir():
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode) and mode & 0o011:
            found += readable_with(text, path)
        elif stat.S_ISREG(mode) and mode & 0o044 and text.encode() in path.read_bytes():
            found.append(path)
    return found
