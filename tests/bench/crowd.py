"""Many cheap clients in one process, each noting when its frames arrive."""

import asyncio
import json
import random
import secrets
import time
from array import array

from wire import message, upgrade_request

INPUTS = [message("input", steer=way, tick=0) for way in "URDL"]


class Visitor(asyncio.Protocol):
    """Answers pings, plays up to `rounds` rounds, and steers three times a second.

    `requests` are sent straight after its hello.
    """

    def __init__(self, room, rounds=2, watch=False, requests=b""):
        self.room, self.rounds, self.watch = room, rounds, watch
        self.requests, self.buffer, self.open = requests, b"", False
        self.gaps, self.last_frame = array("d"), None
        self.bytes = self.frames = self.frame_bytes = 0
        self.replays, self.mazes = set(), set()
        self.done = asyncio.get_running_loop().create_future()

    @classmethod
    async def join(cls, port, *args, **kwargs):
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(lambda: cls(*args, **kwargs), "127.0.0.1", port))[1]

    def connection_made(self, transport):
        self.transport = transport
        transport.write(upgrade_request(self.room))

    def connection_lost(self, _):
        if not self.done.done():
            self.done.set_result(False)

    def data_received(self, data):
        self.buffer += data
        if not self.open:
            self.buffer, self.open = self.buffer.partition(b"\r\n\r\n")[2], True
            hello = message("hello", version=1, token=secrets.token_hex(16), watch=self.watch)
            self.transport.write(hello + self.requests)
            if not self.watch:
                asyncio.get_running_loop().call_later(random.random() / 3, self.steer)
        self.bytes += len(data)
        while len(self.buffer) >= 4:
            start, size = 2, self.buffer[1]
            if size == 126:
                start, size = 4, int.from_bytes(self.buffer[2:4])
            if len(self.buffer) < start + size:
                break
            self.receive(self.buffer[start : start + size])
            self.buffer = self.buffer[start + size :]

    def receive(self, text):
        if text.startswith(b"["):
            now = time.monotonic()
            if self.last_frame:
                self.gaps.append(now - self.last_frame)
            self.last_frame, self.frames = now, self.frames + 1
            self.frame_bytes += len(text)
        elif text.startswith(b"{"):
            self.react(json.loads(text))

    def react(self, news):
        if news["type"] == "ping":
            self.transport.write(message("pong", id=news["id"]))
        elif news["type"] == "round":
            self.last_frame = None
            self.mazes.add(hash(tuple(news["maze"])))
        elif news.get("result") and news["result"]["replay"] not in self.replays:
            self.replays.add(news["result"]["replay"])
            if len(self.replays) == self.rounds:
                self.done.set_result(True)
            elif not self.watch:
                self.transport.write(message("rematch"))

    def steer(self):
        if not self.done.done():
            self.transport.write(random.choice(INPUTS))
            asyncio.get_running_loop().call_later(1 / 3, self.steer)


def timing(visitors):
    gaps = sorted(gap for visitor in visitors for gap in visitor.gaps)
    return {
        "max_gap_ms": round(1000 * gaps[-1]),
        "p99_gap_ms": round(1000 * gaps[len(gaps) * 99 // 100]),
        "ticks_per_s": round(len(gaps) / sum(gaps), 3),
    }
