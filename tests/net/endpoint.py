"""A loopback server that answers with whatever bytes a test gives it."""

import socketserver
import threading
from contextlib import contextmanager, suppress
from http.client import parse_headers

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
# Bounds every answer that a test means to be endless.
DRIPS = 600


class _Handler(socketserver.StreamRequestHandler):
    def setup(self):
        self.server.connections += 1
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def handle(self):
        with suppress(OSError), self.request:
            while line := self.rfile.readline():
                headers = parse_headers(self.rfile)
                body = self.rfile.read(int(headers["Content-Length"]))
                self.server.requests.append((line.decode().strip(), headers, body))
                for piece in self.server.answer:
                    if piece is None:
                        return
                    if isinstance(piece, bytes):
                        self.wfile.write(piece)
                    elif self.server.closing.wait(piece):
                        return
                self.server.finished += 1


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, request, client_address):
        """Some tests fail the handshake on purpose."""


@contextmanager
def endpoint(*answer, tls=None):
    """`answer` holds bytes to write, seconds to wait, and None to hang up."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.tls, server.closing = answer or (OK,), tls, threading.Event()
        server.requests, server.connections, server.finished = [], 0, 0
        server.port = server.server_address[1]
        server.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def dripping(piece):
    return (piece, 0.05) * DRIPS
