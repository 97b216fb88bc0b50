"""A model hub on loopback that can misbehave."""

import hashlib
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from nestdesktop.models.hub import Hub, HubSettings


class LoopbackHub(ThreadingHTTPServer):
    """Like the real one, it redirects to its storage. Each transfer takes the next of `faults`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {}
        self.faults = deque()
        self.requests, self.ranges = [], []
        self.went_silent, self.closing = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def offer(self, entry, content):
        """Serves this in place of the entry's file, and returns an entry that expects it."""
        file = entry.files[0]
        self.files[f"/{entry.repository}/resolve/{entry.revision}/{file.name}"] = content
        digest = file.sha256 and hashlib.sha256(content).hexdigest()
        stand_in = file.model_copy(update={"size": len(content), "sha256": digest})
        return entry.model_copy(update={"files": (stand_in,)})

    def client(self, **changes):
        settings = {
            "token": None,
            "offline": False,
            "timeout": 20,
            "retry_pause": 0,
            "cache": "none",
        }
        return Hub(HubSettings(endpoint=self.url, **settings | changes))

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # A client that cancels hangs up.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        content = hub.files.get(self.path.removeprefix("/storage"))
        if not self.path.startswith("/storage"):
            hub.requests.append((self.path, self.headers.get("Authorization")))
            if content is None:
                return self._head(403)
            etag = f'"{hashlib.sha256(content).hexdigest()}"'
            return self._head(302, {"Location": f"/storage{self.path}", "X-Linked-Etag": etag})
        fault = hub.faults.popleft() if hub.faults else None
        hub.ranges.append(asked := self.headers.get("Range"))
        if isinstance(fault, int):
            return self._head(fault)
        start = int(asked[6:-1]) if asked and fault != "ignore range" else 0
        if start >= len(content):
            return self._head(416)
        body = content[start:]
        span = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        self._head(206 if start else 200, span if start else {}, len(body))
        if fault == "wrong byte":
            body = body[:-1] + bytes([body[-1] ^ 1])
        elif fault == "cut":
            body = body[: len(body) * 2 // 5]
        elif fault == "silence":
            body = content[start:1_000_000]
        self.wfile.write(body)
        if fault == "silence":
            hub.went_silent.set()
            hub.closing.wait(60)
        return None

    def _head(self, status, headers=(), length=0):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass
