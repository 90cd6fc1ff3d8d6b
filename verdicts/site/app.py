"""A server with a thread for each connection. Its one argument is the port; the query sets a response's cost."""

import http.server
import sys
import threading
import time
import urllib.parse

pools: dict[float, threading.Semaphore] = {}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        query = urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query)
        asked = {"pool": 1e6, "spin": 0, "sleep": 0} | {name: float(value) for name, value in query}
        with pools.setdefault(asked["pool"], threading.Semaphore(int(asked["pool"]))):
            until = time.thread_time() + asked["spin"] / 1e3
            while time.thread_time() < until:
                sum(range(200))
            time.sleep(asked["sleep"] / 1e3)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n")


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that disconnects at the end of its run is not an error."""


Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
