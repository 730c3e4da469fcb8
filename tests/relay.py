"""A stand-in for the HLE relay, on loopback, that the real `hle`, `curl` and browsers can use.

    with Relay(folder) as relay:
        subprocess.Popen(["./start.sh"], env={**env, **relay.env})
        ...
        page.goto(relay.visitor_url)  # a form: the field "PIN", the button "Enter"

`relay.env` points programs at a CONNECT proxy that serves hle.world and its subdomains and refuses
every other address. Browsers need neither proxy nor certificate: `visitor_url` is the same site as
`public_url`, over plain HTTP. Programs pass the gate with the header `Cookie: relay.cookie`.
"""

import asyncio
import base64
import contextlib
import json
import secrets
import ssl
import subprocess
import threading
from dataclasses import dataclass
from urllib.parse import parse_qs

from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

SUBDOMAIN = "pacman-x7k"
PIN_FORM = b"""<!doctype html><meta name="viewport" content="width=device-width">
<title>Relay gate</title><form method="post">
<label>PIN <input name="pin" inputmode="numeric"></label> <button>Enter</button></form>"""


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    head: bytes


class Relay:
    """Runs in a thread of its own while the `with` block lasts.

    To read:
        env          variables for a program that should take this relay for hle.world, key included
        key          the one API key it accepts
        visitor_url  where a browser comes in
        cookie       what the gate gives for the right PIN
        pin          the PIN that was set, or None
        tunnel       the registration `hle` sent, or None while no tunnel is open
        log          what has happened, in order: "register", "pin", "stranger", "refused ADDRESS"

    To set, for a relay that misbehaves:
        public_url   the address it announces
        refusal      (close code, reason) to answer a registration with
        stall        "register", "pin" or "stranger": the step it never answers
        pin_status   the HTTP status of the PIN call
        gate         a stranger's HTTP status, or "open" to let them in, or "down" to hang up
    """

    def __init__(self, folder):
        self.key = "hle_" + secrets.token_hex(16)
        self.cookie = "relay_session=" + secrets.token_hex(16)
        self.pin = self.tunnel = self.refusal = self.stall = None
        self.log = []
        self.public_url = f"https://{SUBDOMAIN}.hle.world"
        self.pin_status = 200
        self.gate = 401
        self._certificate = folder / "relay.pem"
        self._tls = make_certificate(self._certificate, folder / "relay.key")
        self._control = None
        self._inboxes = {}  # by request or stream id: what `hle` has sent for it

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._run(listening)], daemon=True
        )
        self._thread.start()
        assert listening.wait(30), "the relay did not start"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(30)

    def drop(self, code, reason=""):
        """Closes the tunnel. `hle` comes back after 1012, and gives up after 4009."""
        asyncio.run_coroutine_threadsafe(self._control.close(code, reason), self._loop).result(30)

    async def _run(self, listening):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        proxy = await listen(self._serve_proxy)
        visitors = await listen(self._serve_http)
        async with serve(self._serve_socket, "127.0.0.1", 0, close_timeout=1) as sockets:
            self._socket_port = port_of(sockets)
            self.visitor_url = f"http://127.0.0.1:{port_of(visitors)}"
            self.env = {
                "HLE_API_KEY": self.key,
                "SSL_CERT_FILE": str(self._certificate),
                "CURL_CA_BUNDLE": str(self._certificate),
            }
            for name in "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy":
                self.env[name] = f"http://127.0.0.1:{port_of(proxy)}"
            listening.set()
            await self._stop.wait()
            proxy.close()
            visitors.close()

    async def _note(self, step):
        self.log.append(step)
        if step == self.stall:
            await self._stop.wait()

    # HTTP: the proxy, the API and the gate

    async def _serve_proxy(self, reader, writer):
        request = await read_head(reader)
        if request.method != "CONNECT" or not f".{request.target}".endswith(".hle.world:443"):
            await self._note(f"refused {request.target}")
            respond(writer, 403)
            return
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(self._tls)
        await self._serve_http(reader, writer)

    async def _serve_http(self, reader, writer):
        request = await read_head(reader)
        body = await reader.readexactly(int(request.headers.get("content-length", 0)))
        is_api = request.headers["host"] == "hle.world"
        is_admitted = self.gate == "open" or self.cookie in request.headers.get("cookie", "")
        if (is_api or is_admitted) and "upgrade" in request.headers:
            await hand_over(request, reader, writer, self._socket_port)
        elif is_api:
            respond(writer, await self._call_api(request, body), b"{}")
        elif is_admitted:
            respond(writer, *await self._forward(request, body))
        elif parse_qs(body.decode()).get("pin") == [self.pin]:
            cookie = f"{self.cookie}; Path=/; HttpOnly"
            respond(writer, 303, headers={"location": request.target, "set-cookie": cookie})
        else:
            await self._note("stranger")
            if self.gate != "down":
                respond(writer, self.gate, PIN_FORM, {"content-type": "text/html"})

    async def _call_api(self, request, body):
        if (request.method, request.target) != ("PUT", f"/api/tunnels/{SUBDOMAIN}/pin"):
            return 404
        if request.headers.get("authorization") != f"Bearer {self.key}":
            return 401
        if request.headers.get("content-type") != "application/json":
            return 422
        await self._note("pin")
        if self.pin_status == 200:
            self.pin = json.loads(body)["pin"]
        return self.pin_status

    async def _forward(self, request, body):
        if not self.tunnel:
            return 502, b"No tunnel is open."
        path, _, query = request.target.partition("?")
        with self._inbox() as (request_id, inbox):
            await self._send(
                "http_request",
                request_id=request_id,
                method=request.method,
                path=path,
                query_string=query,
                headers=request.headers,
                body=base64.b64encode(body).decode() or None,
            )
            kind, reply = await inbox.get()
        if kind != "http_response":
            return 502, b"The tunnel closed."
        return reply["status_code"], base64.b64decode(reply["body"] or ""), reply["headers"]

    # WebSockets: the tunnel, and the visitors' streams inside it

    async def _serve_socket(self, socket):
        with contextlib.suppress(ConnectionClosed):
            if socket.request.path == "/_hle/tunnel":
                await self._serve_tunnel(socket)
            elif self.tunnel:
                await self._serve_stream(socket)

    async def _serve_tunnel(self, socket):
        registration = json.loads(await socket.recv())["payload"]
        await self._note("register")
        refusal = self.refusal if registration["api_key"] == self.key else (4001, "Invalid key")
        if refusal:
            await socket.close(*refusal)
            return
        self._control, self.tunnel = socket, registration
        try:
            await self._send(
                "tunnel_ack",
                tunnel_id="tunnel",
                subdomain=SUBDOMAIN,
                public_url=self.public_url,
                websocket_enabled=True,
                user_code="x7k",
                service_label=registration["service_label"],
            )
            async for text in socket:
                message = json.loads(text)
                payload = message.get("payload") or {}
                if inbox := self._inboxes.get(payload.get("request_id", payload.get("stream_id"))):
                    inbox.put_nowait((message["type"], payload))
        finally:
            self.tunnel = None
            for inbox in self._inboxes.values():
                inbox.put_nowait(("ws_close", {"code": 1012}))

    async def _serve_stream(self, visitor):
        with self._inbox() as (stream_id, inbox):
            headers = dict(visitor.request.headers.raw_items())
            path = visitor.request.path
            await self._send("ws_open", stream_id=stream_id, path=path, headers=headers)
            delivery = asyncio.create_task(deliver(inbox, visitor))
            try:
                async for frame in visitor:
                    binary = isinstance(frame, bytes)
                    data = base64.b64encode(frame).decode() if binary else frame
                    await self._send("ws_frame", stream_id=stream_id, data=data, is_binary=binary)
            finally:
                delivery.cancel()
                await self._send("ws_close", stream_id=stream_id, code=sendable(visitor.close_code))

    async def _send(self, kind, **payload):
        await self._control.send(json.dumps({"type": kind, "payload": payload}))

    @contextlib.contextmanager
    def _inbox(self):
        name = secrets.token_hex(8)
        self._inboxes[name] = asyncio.Queue()
        try:
            yield name, self._inboxes[name]
        finally:
            del self._inboxes[name]


async def deliver(inbox, visitor):
    """Passes the game's side of a stream on to the visitor."""
    with contextlib.suppress(ConnectionClosed):
        while True:
            kind, payload = await inbox.get()
            if kind == "ws_frame":
                data = payload["data"]
                await visitor.send(base64.b64decode(data) if payload["is_binary"] else data)
            elif kind == "ws_close":
                await visitor.close(sendable(payload["code"]), payload.get("reason", ""))
                return


def sendable(close_code):
    """1005 and 1006 describe a close, but may not appear in one."""
    return 1001 if close_code in (None, 1005, 1006) else close_code


async def listen(handler):
    """Serves one request a connection, on a free loopback port."""

    async def serve_once(reader, writer):
        gone = (OSError, asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionClosed)
        with contextlib.closing(writer), contextlib.suppress(*gone):
            await handler(reader, writer)

    return await asyncio.start_server(serve_once, "127.0.0.1", 0)


def port_of(server):
    return next(iter(server.sockets)).getsockname()[1]


async def read_head(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    first, *lines = head.decode("latin-1").strip().split("\r\n")
    method, target, _ = first.split(" ")
    fields = (line.split(":", 1) for line in lines)
    return Request(method, target, {name.lower(): value.strip() for name, value in fields}, head)


def respond(writer, status, body=b"", headers=None):
    lines = [f"HTTP/1.1 {status} Relay"]
    fields = {**(headers or {}), "content-length": len(body), "connection": "close"}
    for name, values in fields.items():
        lines += [f"{name}: {value}" for value in (values if type(values) is list else [values])]
    writer.write("\r\n".join([*lines, "", ""]).encode("latin-1") + body)


async def hand_over(request, reader, writer, port):
    """Joins a connection whose head has been read to the WebSocket server on `port`."""

    async def copy(source, sink):
        with contextlib.closing(sink), contextlib.suppress(OSError):
            while data := await source.read(65536):
                sink.write(data)
                await sink.drain()

    inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
    inner_writer.write(request.head)
    await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))


def make_certificate(certificate, key):
    """Writes a self-signed certificate for hle.world, and returns a server context that uses it."""
    options = (
        "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        " -subj /CN=hle.world -addext subjectAltName=DNS:hle.world,DNS:*.hle.world"
    )
    command = ["openssl", *options.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context
