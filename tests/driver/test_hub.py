"""`hf://` models, fetched by huggingface_hub from a stand-in for the Hub on localhost."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest

import webnn_graph
from support.commands import PROGRAM
from support.models import parse

COMMIT = "c0ffee".ljust(40, "0")


@pytest.fixture
def convert(tmp_path):
    """Converts from a Hub whose repository `us/net` holds a model with its data in a subfolder."""
    (tmp_path / "repository/onnx/data").mkdir(parents=True)
    model = parse("(float[400] x) => (y) { y = Mul(x, w) }", w=np.full(400, 3, "f4"))
    path = tmp_path / "repository/onnx/net.onnx"
    onnx.save(model, path, save_as_external_data=True, location="data/w.bin")

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            revision, _, name = self.path.removeprefix("/us/net/resolve/").partition("/")
            file = tmp_path / "repository" / name
            is_found = revision in ("main", "v1", COMMIT) and file.is_file()
            data = file.read_bytes() if is_found else b""
            self.send_response(200 if is_found else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
            self.send_header("Content-Length", len(data))
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        # The library reads these as it is imported, hence a process of its own.
        env = {k: x for k, x in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
        }

        def convert(address):
            command = [*PROGRAM, "convert-onnx", "--input", address]
            return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

        yield convert
        hub.shutdown()


@pytest.mark.parametrize("repository", ["us/net", "us/net@v1"])
def test_a_model_comes_with_its_external_data(convert, tmp_path, repository):
    process = convert(f"hf://{repository}/onnx/net.onnx")
    assert process.returncode == 0, process.stderr
    assert (webnn_graph.run(tmp_path / "net.webnn", {"x": np.ones(400, "f4")})["y"] == 3).all()


def test_a_missing_file_is_named(convert, tmp_path):
    (tmp_path / "repository/onnx/data/w.bin").unlink()
    message = convert("hf://us/net/onnx/net.onnx").stderr
    assert "error: hf://us/net/onnx/data/w.bin cannot be fetched" in message
    assert "Traceback" not in message


def test_the_address_and_the_extra_are_asked_for(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(webnn_graph.Error, match=r"Write hf://OWNER/REPO/PATH\.onnx"):
        webnn_graph.convert("hf://us/net")
    with pytest.raises(webnn_graph.Error, match=r"pip install .*\[hub\]"):
        webnn_graph.convert("hf://us/net/net.onnx")
