"""A real nginx that serves a folder."""

import contextlib
import socket
import subprocess

from support import servers, system
from support.machine import wait_for


@contextlib.contextmanager
def nginx(machine, folder):
    """Serves `folder` over TLS. Yields its URL, with the machine set to trust it."""
    authority, trust = servers.private_authority(machine.root)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(machine.root / "server.pem")
    port = int(servers.closed_port_url().rpartition(":")[2])
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    (machine.root / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log access.log; {"".join(f"{kind}_temp_path temporary; " for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl; root "{folder}";
                ssl_certificate server.pem; ssl_certificate_key server.pem;
            }}
        }}
    """)
    arguments = ["-p", machine.root, "-c", "nginx.conf", "-e", "error.log"]
    server = machine.start(system.program("nginx"), *arguments, stderr=subprocess.STDOUT)

    def is_listening():
        assert server.poll() is None, server.stdout.read()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(is_listening)
    machine.env |= dict.fromkeys(["SSL_CERT_FILE", "CURL_CA_BUNDLE"], str(trust))
    yield f"https://127.0.0.1:{port}"
    server.terminate()
