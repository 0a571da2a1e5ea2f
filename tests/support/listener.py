"""Another server on loopback, which keeps what it is sent."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Listener(ThreadingHTTPServer):
    def __init__(self, status=200, **headers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = status, {"content-type": "text/html", "content-length": "0"} | headers
        self.received = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def heard(self):
        return "\n".join(map(str, self.received))

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.received.append(self.headers)
        status, headers = self.server.answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass
