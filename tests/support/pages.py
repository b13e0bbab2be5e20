"""One way to use a page in Chromium and in Firefox: with real pointer and key events.

Playwright cannot drive a stock Firefox, so that one is spoken to in WebDriver BiDi.
"""

import json
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack

import pytest

from support.browser import shared_browser

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
needs_firefox = pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
KEY_CODES = {"Enter": "\ue007", "Escape": "\ue00c", "ArrowDown": "\ue015"}
# Two frames, so that all that an event leads to is on the screen.
SETTLED = "await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Page:
    """A browser supplies `go`, `resize`, `press`, `drag`, `pinch` and `_evaluate`."""

    def evaluate(self, expression):
        script = f"(async () => {{ {SETTLED}; return JSON.stringify(({expression}) ?? null); }})()"
        return json.loads(self._evaluate(script))

    def text(self, selector):
        """What can be read in the elements that are shown."""
        return "\n".join(self.evaluate(f"{_shown(selector)}.map((x) => x.innerText)"))

    def area(self, selector, text=""):
        """The rectangle of the first shown element that has the text, once scrolled into view."""
        found = f"{_shown(selector)}.find((x) => x.innerText.includes({json.dumps(text)}))"
        scroll = 'x.scrollIntoView({ block: "nearest" })'
        return self.evaluate(f"((x) => ({scroll}, x.getBoundingClientRect()))({found})")

    def centre(self, selector, text="", right=0, down=0):
        area = self.area(selector, text)
        x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
        return round(x + right), round(y + down)

    def click(self, selector, text="", right=0, down=0):
        point = self.centre(selector, text, right, down)
        self.drag(point, point)


def _shown(selector):
    return (
        f"[...document.querySelectorAll({json.dumps(selector)})].filter((x) => x.checkVisibility())"
    )


class ChromiumPage(Page):
    def __init__(self):
        self.page = shared_browser().open()

    def go(self, address):
        self.page.goto("about:blank")
        self.page.goto(address)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def _evaluate(self, script):
        return self.page.evaluate(script)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, start, stop):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*stop)
        self.page.mouse.up()

    def pinch(self, fixed, start, stop):
        session = self.page.context.new_cdp_session(self.page)
        phases = {"touchStart": [fixed, start], "touchMove": [fixed, stop], "touchEnd": []}
        for phase, points in phases.items():
            fingers = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(points)]
            session.send("Input.dispatchTouchEvent", {"type": phase, "touchPoints": fingers})

    def close(self):
        self.page.close()


class FirefoxPage(Page):
    """The one tab of a Firefox of its own."""

    def __init__(self):
        from websockets.sync.client import connect

        with ExitStack() as stack:
            profile = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port=0"]
            pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, **pipes, text=True))
            stack.callback(process.terminate)
            address = next(x[0] for line in process.stderr if (x := re.search(r"ws://\S+", line)))
            self._socket = stack.enter_context(connect(f"{address}/session", proxy=None))
            self._call("session.new", capabilities={})
            self._context = self._call("browsingContext.create", type="tab")["context"]
            self.close = stack.pop_all().close

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def _send(self, method, **params):
        return self._call(method, context=self._context, **params)

    def go(self, address):
        for url in "about:blank", address:
            self._send("browsingContext.navigate", url=url, wait="complete")

    def resize(self, width, height):
        self._send("browsingContext.setViewport", viewport={"width": width, "height": height})

    def _evaluate(self, script):
        target = {"context": self._context}
        answer = self._call("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"]["value"]

    def press(self, *keys):
        values = [KEY_CODES.get(key, key) for key in keys]
        actions = [{"type": kind, "value": x} for x in values for kind in ("keyDown", "keyUp")]
        self._send(
            "input.performActions", actions=[{"type": "key", "id": "keys", "actions": actions}]
        )

    def drag(self, start, stop):
        self._send("input.performActions", actions=[_stroke("mouse", 0, start, stop)])

    def pinch(self, fixed, start, stop):
        strokes = [_stroke("touch", 0, fixed, fixed), _stroke("touch", 1, start, stop)]
        self._send("input.performActions", actions=strokes)


def _stroke(kind, number, start, stop):
    moves = [{"type": "pointerMove", "x": x, "y": y} for x, y in (start, stop)]
    down, up = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
    return {
        "type": "pointer",
        "id": f"{kind}{number}",
        "parameters": {"pointerType": kind},
        "actions": [moves[0], down, moves[1], up],
    }
