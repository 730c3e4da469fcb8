"""The floor for load.py: one ticker that takes inputs and sends frames and pings, with no game.

It has the same means as the game: `broadcast`, `recv` in a task of its own, a small read buffer
that is used again, no compression, and a frozen heap.

Arguments: the frames' size in bytes, and the people in a room. It prints its port.
"""

import asyncio
import gc
import json
import sys
import time
from collections import defaultdict
from contextlib import suppress

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed

PING_TICKS = 10


class Socket(ServerConnection, asyncio.BufferedProtocol):
    """Without this, asyncio allocates 256 KB for every read, which is a quarter of the floor."""

    buffer = bytearray(64)

    def get_buffer(self, sizehint):
        return self.buffer

    def buffer_updated(self, nbytes):
        self.data_received(bytes(self.buffer[:nbytes]))


async def main(frame_bytes, people):
    rooms, frame = defaultdict(set), "[1,".ljust(frame_bytes - 1, "0") + "]"
    ping = json.dumps({"type": "ping", "id": 100, "ms": [1] * people}, separators=(",", ":"))

    async def take_inputs(connection):
        with suppress(ConnectionClosed):
            while True:
                await connection.recv()

    async def host(connection):
        rooms[connection.request.path].add(connection)
        await asyncio.create_task(take_inputs(connection))

    options = {"compression": None, "ping_interval": None, "backlog": 512}
    async with serve(host, "127.0.0.1", 0, create_connection=Socket, **options) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        due = time.monotonic()
        for tick in range(6000):
            for members in rooms.values():
                broadcast(members, frame)
                if tick % PING_TICKS == 0:
                    broadcast(members, ping)
            due += 0.1
            await asyncio.sleep(due - time.monotonic())


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(*gc.get_threshold()[:2], 1)
    asyncio.run(main(*map(int, sys.argv[1:])))
