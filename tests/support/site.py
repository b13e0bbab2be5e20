"""A localhost server for a folder, which records requests and can be made unreliable."""

import mimetypes
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from webnn_graph.runtime.browser import LocalServer


class Site(LocalServer):
    """`limit(name, start)` says after how many bytes an answer breaks off, if at all."""

    def __init__(self, folder):
        self.folder = folder
        self.requests = []  # (name, first byte)
        self.limit = lambda name, start: None
        self.knows_ranges = True
        self.stalls = False  # whether an answer that breaks off stays open
        self.hung_up = threading.Event()  # set when a client leaves one that is open
        self.may_drop = threading.Event()  # it stays open until this is set, as by a GET of /drop
        self.may_drop.set()
        self.cache_control = "no-store"
        super().__init__(_Handler)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, name = self.server, unquote(urlsplit(self.path).path)[1:]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        site.requests.append((name, start))
        if name == "drop":
            site.may_drop.set()
        path = site.folder / name
        if name and not path.is_file():
            self.send_error(404)
            return
        data = path.read_bytes() if name else b""
        sent = data[start:] if site.knows_ranges else data
        self.send_response(200 if len(sent) == len(data) else 206 if sent else 416)
        if 0 < len(sent) < len(data):
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.send_header("Content-Type", mimetypes.guess_type(name)[0] or "text/html")
        self.send_header("Content-Length", len(sent))
        self.send_header("Cache-Control", site.cache_control)
        self.end_headers()
        limit = site.limit(name, start)
        self.wfile.write(sent[:limit])
        if limit is not None and site.stalls:
            try:
                self.rfile.read()
            finally:
                site.hung_up.set()
        elif limit is not None:
            site.may_drop.wait()

    def log_message(self, *_):
        pass
