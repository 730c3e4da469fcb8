"""A stand-in for the HLE relay, on loopback, that the real `hle`, `curl` and browsers can use.

    with Relay(folder) as relay:
        subprocess.Popen(["./start.sh"], env={**env, **relay.env})
        ...
        page.goto(relay.visitor_url)  # a form: the field "PIN", the button "Enter"

`relay.env` points programs at a CONNECT proxy that serves hle.world and its subdomains and refuses
every other address. Browsers need neither proxy nor certificate: `visitor_url` is the same site as
`public_url`, over plain HTTP. Programs pass the gate with the header `Cookie: relay.cookie`.

The hosted relay has not been seen. Its messages are taken from hle's source; its gate, and the
headers that it adds to a visitor's request, are those of a usual reverse proxy.
"""

import asyncio
import base64
import contextlib
import json
import secrets
import ssl
import subprocess
import threading
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qs

from hle_common.fragmentation import Reassembler, is_fragment_frame
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

SUBDOMAIN = "pacman-x7k"
VISITOR_ADDRESS = "203.0.113.7"  # reserved for examples, and only ever put in a header
MAX_MESSAGE = 4 * 2**20  # as hle allows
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
        proxy_port   of the proxy that `env` names
        visitor_url  where a browser comes in
        secure_url   the same over TLS, for a program that has SSL_CERT_FILE from `env`
        cookie       what the gate gives for the right PIN
        pin          the PIN that was set, or None
        tunnel       the registration `hle` sent, or None while no tunnel is open
        log          what has happened, in order: "register", "pin", "stranger", "status",
                     "refused ADDRESS", "away" (someone called during an outage)
        received     how many messages of each type `hle` has sent

    To set, for a relay that differs or misbehaves:
        capabilities those it grants, of the ones that `hle` asks for
        public_url   the address it announces
        refusal      (close code, reason) to answer a registration with
        stall        "register", "pin", "stranger" or "status": the step it never answers
        pin_status   the HTTP status of the PIN call
        gate         a stranger's HTTP status, or "open" for a public tunnel, "basic" for Basic
                     Auth, or "down" to hang up
        status       fields that replace the true ones in the tunnel's status
        status_reply (HTTP status, body) to answer the status call with instead
    """

    def __init__(self, folder, deflates=True):
        self.key = "hle_" + secrets.token_hex(16)
        self.cookie = "relay_session=" + secrets.token_hex(16)
        self.pin = self.tunnel = self.refusal = self.stall = None
        self.log = []
        self.public_url = f"https://{SUBDOMAIN}.hle.world"
        self.pin_status = 200
        self.gate = 401
        self.status, self.status_reply = {}, None
        self.capabilities = ["chunked_response", "fragmentation"]
        self.received = Counter()
        self._compression = "deflate" if deflates else None
        self._away = False
        self._connections = set()  # the writer of each one from outside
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
        self._call(self._control.close(code, reason))

    def notify(self, message):
        """Sends `hle` a notice for the host."""
        self._call(self._send("notice", level="warning", code="test", message=message))

    @contextlib.contextmanager
    def away(self, close_code=None):
        """An outage, while the block lasts. Every connection is cut, after a close if one is given.

        `hle` tries again about 1, 3, 7 and 15 s after the cut.
        """
        self._call(self._go_away(close_code))
        try:
            yield
        finally:
            self._away = False

    def _call(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _go_away(self, close_code):
        self._away = True
        if close_code:
            await self._control.close(close_code)
        for writer in self._connections:
            writer.transport.abort()
        self.tunnel = None

    async def _run(self, listening):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        proxy = await self._listen(self._serve_proxy)
        visitors = await self._listen(self._serve_http)
        secure_visitors = await self._listen(self._serve_http, self._tls)
        async with serve(
            self._serve_socket,
            "127.0.0.1",
            0,
            close_timeout=1,
            max_size=MAX_MESSAGE,
            compression=self._compression,
        ) as sockets:
            self._socket_port, self.proxy_port = port_of(sockets), port_of(proxy)
            self.visitor_url = f"http://127.0.0.1:{port_of(visitors)}"
            self.secure_url = f"https://127.0.0.1:{port_of(secure_visitors)}"
            self.env = {
                "HLE_API_KEY": self.key,
                "SSL_CERT_FILE": str(self._certificate),
                "CURL_CA_BUNDLE": str(self._certificate),
            }
            for name in "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy":
                self.env[name] = f"http://127.0.0.1:{self.proxy_port}"
            listening.set()
            await self._stop.wait()
            for server in proxy, visitors, secure_visitors:
                server.close()

    async def _listen(self, handler, tls=None):
        """Serves one request a connection, on a free loopback port."""

        async def serve_once(reader, writer):
            gone = (OSError, asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionClosed)
            self._connections.add(writer)
            with contextlib.closing(writer), contextlib.suppress(*gone):
                await (self._note("away") if self._away else handler(reader, writer))
            self._connections.remove(writer)

        return await asyncio.start_server(serve_once, "127.0.0.1", 0, ssl=tls)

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
            respond(writer, *await self._call_api(request, body))
        elif is_admitted:
            await self._forward(request, body, writer)
        elif self.gate == "basic":
            await self._note("stranger")
            respond(writer, 401, headers={"WWW-Authenticate": 'Basic realm="tunnel"'})
        elif parse_qs(body.decode()).get("pin") == [self.pin]:
            cookie = f"{self.cookie}; Path=/; HttpOnly"
            respond(writer, 303, headers={"location": request.target, "set-cookie": cookie})
        else:
            await self._note("stranger")
            if self.gate != "down":
                respond(writer, self.gate, PIN_FORM, {"content-type": "text/html"})

    async def _call_api(self, request, body):
        call = request.method, request.target.removeprefix(f"/api/tunnels/{SUBDOMAIN}/")
        if call not in (("PUT", "pin"), ("GET", "status")):
            return 404, b"{}"
        if request.headers.get("authorization") != f"Bearer {self.key}":
            return 401, b"{}"
        if call == ("GET", "status"):
            await self._note("status")
            return self.status_reply or (
                200,
                json.dumps(self._true_status() | self.status).encode(),
            )
        if request.headers.get("content-type") != "application/json":
            return 422, b"{}"
        await self._note("pin")
        if self.pin_status == 200:
            self.pin = json.loads(body)["pin"]
        return self.pin_status, b"{}"

    def _true_status(self):
        return {
            "subdomain": SUBDOMAIN,
            "public_url": self.public_url,
            "is_active": bool(self.tunnel),
            "auth_mode": "none" if self.gate == "open" else "sso",
            "is_protected": self.gate != "open",
            "pin": {"has_pin": bool(self.pin)},
            "basic_auth": {"enabled": self.gate == "basic"},
            "access_rules": [],
        }

    def _forwarded_headers(self, headers):
        """With no cookie left there is no header either, which is when `hle` replays its jar."""
        host = self.public_url.partition("//")[2]
        headers = {name.lower(): value for name, value in headers}
        cookies = [c for c in headers.pop("cookie", "").split("; ") if c and c != self.cookie]
        if cookies:
            headers["cookie"] = "; ".join(cookies)
        return headers | {
            "host": host,
            "x-forwarded-for": VISITOR_ADDRESS,
            "x-forwarded-host": host,
            "x-forwarded-proto": "https",
            "x-real-ip": VISITOR_ADDRESS,
        }

    async def _forward(self, request, body, writer):
        if not self.tunnel:
            respond(writer, 502, b"No tunnel is open.")
            return
        path, _, query = request.target.partition("?")
        with self._inbox() as (request_id, inbox):
            await self._send(
                "http_request",
                request_id=request_id,
                method=request.method,
                path=path,
                query_string=query,
                headers=self._forwarded_headers(request.headers.items()),
                body=base64.b64encode(body).decode() or None,
            )
            await deliver_response(inbox, writer)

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
        granted = [name for name in registration["capabilities"] if name in self.capabilities]
        try:
            await self._send(
                "tunnel_ack",
                tunnel_id="tunnel",
                subdomain=SUBDOMAIN,
                public_url=self.public_url,
                websocket_enabled=True,
                user_code="x7k",
                service_label=registration["service_label"],
                server_capabilities=granted,
            )
            await self._sort_into_inboxes(socket)
        finally:
            self.tunnel = None
            for inbox in self._inboxes.values():
                inbox.put_nowait(("ws_close", {"code": 1012}))

    async def _sort_into_inboxes(self, socket):
        fragments = Reassembler()
        async for text in socket:
            if is_fragment_frame(text):
                self.received["fragment"] += 1
                if not (text := fragments.feed_frame(text)):
                    continue
            message = json.loads(text)
            self.received[message["type"]] += 1
            payload = message.get("payload") or {}
            if inbox := self._inboxes.get(payload.get("request_id", payload.get("stream_id"))):
                inbox.put_nowait((message["type"], payload))

    async def _serve_stream(self, visitor):
        with self._inbox() as (stream_id, inbox):
            headers = self._forwarded_headers(visitor.request.headers.raw_items())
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


async def deliver_response(inbox, writer):
    """Passes on an HTTP response, which comes whole or in chunks."""
    kind, reply = await inbox.get()
    if kind == "http_response":
        body = base64.b64decode(reply["body"] or "")
        respond(writer, reply["status_code"], body, reply["headers"])
    elif kind == "http_response_start":
        write_head(
            writer, reply["status_code"], reply["headers"] | {"transfer-encoding": "chunked"}
        )
        await deliver_chunks(inbox, writer)
    else:
        respond(writer, 502, b"The tunnel closed.")


async def deliver_chunks(inbox, writer):
    """A body that breaks off gets no last chunk, so the visitor can tell."""
    kind, part = await inbox.get()
    while kind == "http_response_chunk":
        if data := base64.b64decode(part["data"]):
            writer.write(b"%x\r\n%b\r\n" % (len(data), data))
        kind, part = await inbox.get()
    if kind == "http_response_end" and not part.get("error"):
        writer.write(b"0\r\n\r\n")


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


def port_of(server):
    return next(iter(server.sockets)).getsockname()[1]


async def read_head(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    first, *lines = head.decode("latin-1").strip().split("\r\n")
    method, target, _ = first.split(" ")
    fields = (line.split(":", 1) for line in lines)
    return Request(method, target, {name.lower(): value.strip() for name, value in fields}, head)


def write_head(writer, status, headers):
    lines = [f"HTTP/1.1 {status} Relay", "connection: close"]
    for name, values in headers.items():
        lines += [f"{name}: {value}" for value in (values if type(values) is list else [values])]
    writer.write("\r\n".join([*lines, "", ""]).encode("latin-1"))


def respond(writer, status, body=b"", headers=None):
    write_head(writer, status, {**(headers or {}), "content-length": len(body)})
    writer.write(body)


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
    """Writes a self-signed certificate for hle.world and loopback, and returns a server context."""
    options = (
        "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        " -subj /CN=hle.world -addext subjectAltName=DNS:hle.world,DNS:*.hle.world,IP:127.0.0.1"
    )
    command = ["openssl", *options.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context
