"""Firefox and WebKit with real windows, which Playwright has only in its own builds.

Each runs on a virtual display, and is driven through the W3C's WebDriver BiDi or classic protocol.
"""

import http.client
import json
import os
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count

import psutil
from websockets.sync.client import connect

from harness import until
from launcher import PATIENCE, free_port

# Nothing that a browser asks for by itself leaves this machine: only loopback avoids this proxy.
FIREFOX_PREFS = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": 9,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": 9,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
}
NO_PAGES_OF_ITS_OWN = {
    "browser.startup.page": 0,
    "browser.aboutwelcome.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


@contextmanager
def running(*command, **options):
    """Ends the program and its children on leaving."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.Error):
                    each.kill()


@contextmanager
def display():
    """The environment of a new virtual display."""
    with running("Xvfb", "-displayfd", 1, "-screen", 0, "1280x900x24", stdout=subprocess.PIPE) as x:
        yield os.environ | {"DISPLAY": f":{int(x.stdout.readline())}"}


def once_listening(attempt):
    def try_once():
        with suppress(ConnectionError):
            return attempt()

    return until(try_once, PATIENCE)


def key_actions(kind, key):
    return [{"type": "key", "id": "keyboard", "actions": [{"type": kind, "value": key}]}]


class Firefox:
    def __init__(self, stack: ExitStack, home, prefs=None):
        prefs = FIREFOX_PREFS | NO_PAGES_OF_ITS_OWN | (prefs or {})
        lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in prefs.items()]
        (home / "user.js").write_text("\n".join(lines))
        port, self.ids = free_port(), count()
        env = stack.enter_context(display()) | {"HOME": str(home)}
        stack.enter_context(
            running("firefox-esr", "--profile", home, "--remote-debugging-port", port, env=env)
        )
        address = f"ws://127.0.0.1:{port}/session"
        self.socket = once_listening(
            lambda: stack.enter_context(connect(address, proxy=None, max_size=None))
        )
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.getTree")["contexts"][0]["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        reply = json.loads(self.socket.recv(PATIENCE))
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def js(self, expression):
        source, target = f"JSON.stringify(({expression}) ?? null)", {"context": self.tab}
        reply = self.call("script.evaluate", expression=source, target=target, awaitPromise=False)
        return json.loads(reply["result"]["value"])

    def key(self, kind, key):
        self.call("input.performActions", context=self.tab, actions=key_actions(kind, key))

    def screenshot(self):
        return self.call("browsingContext.captureScreenshot", context=self.tab)["data"]

    def cover_with_another_tab(self):
        self.call("browsingContext.create", type="tab", referenceContext=self.tab)

    def bring_to_front(self):
        self.call("browsingContext.activate", context=self.tab)


class WebKit:
    def __init__(self, stack: ExitStack, home):
        self.port, self.session = free_port(), ""
        env = stack.enter_context(display()) | {"HOME": str(home)}
        env["WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS"] = "1"  # it opens only the game's page
        stack.enter_context(running("WebKitWebDriver", f"--port={self.port}", env=env))
        self.session = "/" + once_listening(lambda: self.call("", capabilities={}))["sessionId"]

    def call(self, path, method="POST", **fields):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as driver:
            driver.request(method, f"/session{self.session}{path}", json.dumps(fields))
            reply = driver.getresponse()
            value = json.load(reply)["value"]
        assert reply.status == 200, value
        return value

    def goto(self, url):
        self.call("/url", url=url)

    def js(self, expression):
        return self.call("/execute/sync", script=f"return {expression}", args=[])

    def key(self, kind, key):
        self.call("/actions", actions=key_actions(kind, key))

    def screenshot(self):
        return self.call("/screenshot", method="GET")
