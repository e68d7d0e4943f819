import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.authorizations.append(self.headers["Authorization"])
        status, body = self.server.answer
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_token(monkeypatch, tmp_path):
    for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "RAY_AUTH_MODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def server():
    """Greets like a cluster's dashboard, and can do nothing else."""
    with HTTPServer(("127.0.0.1", 0), Greeter) as server:
        server.address = f"127.0.0.1:{server.server_port}"
        server.answer, server.authorizations = (200, json.dumps({"ray_version": "2.61.0"})), []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
