"""A stand-in for one project's releases on GitHub, with the rules that GitHub's docs give.

An asset has a name and no folder. Special characters in it are replaced. A name that is taken is
refused, so replacing means deleting first. A release takes 1,000 assets. A failed upload may leave
an empty asset in the state `starter`. A download is redirected to another host, and that address
does not last. The real `gh` talks to it as to a GitHub Enterprise server.
"""

import itertools
import json
import re
import secrets
from urllib.parse import parse_qs, unquote, urlsplit

from support import servers, system

PROJECT, TOKEN = "ada/shop", "a-token-for-the-stand-in"
API = f"/api/v3/repos/{PROJECT}/releases"


class GitHub(servers.Server):
    def __init__(self, folder):
        authority, self.trust = servers.private_authority(folder)
        super().__init__(_Handler, authority)
        self.storage = servers.Server(_Storage, authority)
        self.storage.tickets, self.storage.sent = {}, 0
        self.tag, self.assets, self.numbers = None, {}, itertools.count(1)
        self.fails_upload_of = lambda name: False
        self.after_a_change = lambda: None
        self.address = f"{self.url}/{PROJECT}/releases/download/updates"

    def __exit__(self, *_):
        self.storage.__exit__()
        super().__exit__()

    def log_in(self, machine):
        (machine.bin / "gh").symlink_to(system.prepared("github/bin/gh"))
        machine.env |= {"GH_ENTERPRISE_TOKEN": TOKEN, "GH_NO_UPDATE_NOTIFIER": "1"}
        machine.env |= {"GH_TELEMETRY": "false", "DO_NOT_TRACK": "1"}
        servers.trust_too(machine, self.trust)

    def put(self, name, content, state="uploaded"):
        number = next(self.numbers)
        facts = {"id": number, "name": name, "state": state, "size": len(content)}
        self.assets[name] = facts | {"url": f"{self.url}{API}/assets/{number}"}, content


class _Answering(servers.Quiet):
    def answer(self, status, body=b"", **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        kind = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        self.send_response(status)
        for key, value in {"Content-Length": len(content), "Content-Type": kind, **headers}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(content)


class _Storage(_Answering):
    def do_GET(self):
        content = self.server.tickets.pop(self.path, None)
        if content is None:
            return self.answer(403)
        self.server.sent += len(content)
        return self.answer(200, content)


class _Handler(_Answering):
    def serve(self):
        host, address = self.server, urlsplit(self.path)
        path, body = (
            unquote(address.path),
            self.rfile.read(int(self.headers["Content-Length"] or 0)),
        )
        host.requests.append(f"{self.command} {path}")
        if (name := path.removeprefix(f"/{PROJECT}/releases/download/{host.tag}/")) != path:
            return self.download(name)
        if path.startswith("/api/") and TOKEN not in self.headers.get("Authorization", ""):
            return self.answer(401, {"message": "Bad credentials"})
        by_path = {f"{API}/assets/{facts['id']}": n for n, (facts, _) in list(host.assets.items())}
        match self.command, path:
            case "POST", "/api/graphql":  # gh looks for a draft, and for the tag
                return self.answer(200, {"data": {"repository": {}}})
            case "POST", _ if path == API:
                host.tag = json.loads(body)["tag_name"]
                return self.answer(201, self.release())
            case "GET", _ if path == f"{API}/tags/{host.tag}":
                return self.answer(200, self.release())
            case "POST", "/api/uploads/assets":
                return self.upload(parse_qs(address.query)["name"][0], body)
            case "GET", _ if path in by_path:
                return self.download(by_path[path])
            case "DELETE", _ if path in by_path:
                del host.assets[by_path[path]]
                host.after_a_change()
                return self.answer(204)
        return self.answer(404, {"message": "Not Found"})

    do_GET = do_POST = do_DELETE = serve

    def release(self):
        host = self.server
        return {
            "id": 1,
            "tag_name": host.tag,
            "upload_url": f"{host.url}/api/uploads/assets{{?name,label}}",
            "assets": [facts for facts, _ in list(host.assets.values())],
        }

    def upload(self, name, content):
        host, name = self.server, re.sub(r"[^A-Za-z0-9_-]+", ".", name).strip(".")
        if name in host.assets or len(host.assets) >= 1000 or not content:
            return self.answer(422, {"message": "Validation Failed"})
        if host.fails_upload_of(name):
            host.put(name, b"", "starter")
            return self.answer(502, {"message": "Bad Gateway"})
        host.put(name, content)
        host.after_a_change()
        return self.answer(201, host.assets[name][0])

    def download(self, name):
        facts, content = self.server.assets.get(name, ({}, b""))
        if facts.get("state") != "uploaded":
            return self.answer(404, b"Not Found")
        self.server.storage.tickets[ticket := f"/asset?signature={secrets.token_hex()}"] = content
        return self.answer(302, Location=self.server.storage.url + ticket)
