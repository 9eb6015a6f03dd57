"""A web server on loopback that notes what it is asked for."""

import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.redirects = {}
        self.gates = {}
        """A path that has an event here is not answered until it is set."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        for gate in self.gates.values():
            gate.set()
        self.shutdown()

    def put(self, path, file):
        (self.folder / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, self.folder / path[1:])
        return self.url + path

    def handle_error(self, *_):
        """A caller that was killed is no fault."""


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked.append(path)
        if gate := self.server.gates.get(path):
            gate.wait()
        if target := self.server.redirects.get(path):
            self.send_response(302)
            self.send_header("Location", target)
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *_):
        pass
