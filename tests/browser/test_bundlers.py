"""A plain import brings the weights into an app, in its page and in a worker."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import webnn_graph
from support.browser import browser_without_webnn, needs_browser, shared_browser
from support.models import parse
from support.site import Site
from support.visitors import PACKAGES, needs_packages

ROOT = Path(__file__).parents[2]
pytestmark = [needs_browser, needs_packages]

# The large model has shards, and the small one's files are short enough for Vite to inline.
SOURCES = {
    "results.js": """
        import * as large from "./large/model.js";
        import * as small from "./small one/modèle.js";
        const first = async (m, n) => (await m.run({ x: Array(n).fill(1) })).y.data[0];
        export const results = () => Promise.all([first(large, 5000), first(small, 9)]);""",
    "worker.js": """
        import { results } from "./results.js";
        results().then(postMessage, (error) => postMessage(error.message));""",
    "main.js": """
        import { results } from "./results.js";
        const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
        window.outcome = new Promise((resolve) => (worker.onmessage = worker.onerror = resolve))
          .then(async ({ data }) => [data, await caches.delete("webnn-graph"), await results()]);
    """,
    "index.html": '<script type="module" src="./main.js"></script>',
}
WEBPACK = """require("webpack")(
    { entry: "./main.js", mode: "production", optimization: { minimize: false } },
    (error, stats) => console.log(`${error ?? stats}`))"""


@pytest.fixture
def app(tmp_path):
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    (tmp_path / "node_modules").symlink_to(PACKAGES)
    return tmp_path


def convert(path, count, weight, **options):
    model = parse(f"(float[{count}] x) => (y) {{ y = Mul(x, w) }}", w=np.full(count, weight, "f4"))
    webnn_graph.convert(model, path, **options)


def outcome(folder, script=None, browser=shared_browser):
    if script:
        (folder / "index.html").write_text(f"<script {script}></script>")
    with Site(folder) as site, browser().open() as page:
        page.goto(f"{site.origin}/index.html")
        return page.evaluate("outcome")


with_each_bundler = pytest.mark.parametrize(
    ("command", "script"),
    [
        (["node", "node_modules/vite/bin/vite.js", "build"], None),
        (["node", "--eval", WEBPACK], 'src="main.js"'),
    ],
    ids=["vite", "webpack"],
)


@with_each_bundler
def test_a_plain_import_works(app, command, script):
    convert(app / "large/model.js", 5000, 2, shard_size=0.008)
    convert(app / "small one/modèle.js", 9, 3)
    log = subprocess.run(command, cwd=app, capture_output=True, text=True)
    assert not log.returncode and not re.search("ERROR|warn", log.stdout + log.stderr, re.I), log
    assert outcome(app / "dist", script) == [[2, 3], True, [2, 3]]


@with_each_bundler
def test_the_fallback_is_bundled_and_runs_only_without_webnn(app, command, script):
    convert(app / "web/model.js", 5000, 2, fallback=True)
    (app / "main.js").write_text("""import { load } from "./web/model.js";
        const fallback = () => import("onnxruntime-web/webgpu");
        window.outcome = load({ fallback }).then(async (model) => {
          const { y } = await model.run({ x: Array(5000).fill(1) });
          const hasWasm = performance.getEntries().some((x) => x.name.endsWith(".wasm"));
          return [model.backend, y.data[0], hasWasm];
        });""")
    subprocess.run(command, cwd=app, check=True, capture_output=True)
    assert outcome(app / "dist", script) == ["webnn", 2, False]
    assert outcome(app / "dist", script, browser_without_webnn) == ["wasm", 2, True]


def test_the_manuals_lines_for_esbuild_work(app):
    manual = (ROOT / "docs/shipping.md").read_text(encoding="utf-8")
    [lines] = re.findall(r"```sh\n(npx esbuild.*?)```", manual, re.DOTALL)
    convert(app / "web/model.js", 9, 3)
    (app / "main.js").write_text("""import { run } from "./web/model.js";
        window.outcome = run({ x: Array(9).fill(1) }).then(({ y }) => y.data[0]);""")
    subprocess.run(lines, shell=True, cwd=app, check=True, capture_output=True)
    assert outcome(app / "dist", 'type="module" src="main.js"') == 3
