"""A slow network on loopback: a TCP proxy that delays data, in order, and can stall or vanish."""

import asyncio
import random
import threading
import time
from contextlib import suppress


class Proxy:
    def __init__(self, port, round_trip_ms=0, jitter_ms=0, kbit_per_s=None):
        """All connections share the bandwidth, first come, first served."""
        self.byte_seconds = 8 / 1000 / kbit_per_s if kbit_per_s else 0
        self.busy_until, self.carried = {"up": 0, "down": 0}, {"up": 0, "down": 0}
        self.target, self.delay, self.jitter = port, round_trip_ms / 2000, jitter_ms / 1000
        self.rng, self.stalled_until, self.era = random.Random(port), 0, 0
        self.loop, self.writers = asyncio.new_event_loop(), []
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        listening = asyncio.start_server(self._link, "127.0.0.1", 0)
        self.server = asyncio.run_coroutine_threadsafe(listening, self.loop).result()
        self.url = f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._close(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def stall(self, seconds):
        """Hold everything, then deliver it all."""
        self.stalled_until = time.monotonic() + seconds

    def set_round_trip(self, ms):
        self.delay = ms / 2000

    def change_network(self):
        """Open connections go dead, with no close. New ones work."""
        self.era += 1

    def cut(self):
        """Open connections are reset. New ones work."""
        for writer in self.writers:
            self.loop.call_soon_threadsafe(writer.transport.abort)

    async def _close(self):
        self.server.close()
        self.cut()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _link(self, reader, writer):
        self.writers.append(writer)
        with suppress(OSError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
            self.writers.append(far_writer)
            await asyncio.gather(
                self._carry(reader, far_writer, "up"), self._carry(far_reader, writer, "down")
            )

    async def _carry(self, reader, writer, way):
        era, due, data = self.era, 0, True
        while data:
            data = b""
            with suppress(OSError):
                data = await reader.read(1400 if self.byte_seconds else 65536)
            delay = self.delay + self.rng.uniform(-self.jitter, self.jitter)
            self.carried[way] += len(data)
            sent = max(self.busy_until[way], time.monotonic()) + len(data) * self.byte_seconds
            self.busy_until[way] = sent
            due = max(due + 1e-6, sent + delay, self.stalled_until)
            if era == self.era:
                self.loop.call_at(due, self._deliver, writer, data)

    @staticmethod
    def _deliver(writer, data):
        if not writer.is_closing():
            writer.write(data) if data else writer.close()
