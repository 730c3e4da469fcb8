"""Things that go wrong inside a server's process. A test names one as `fault=`."""

import asyncio
import itertools
import os
import socket
import sqlite3
import threading
import time
from functools import cache

import game


def in_place_of_fsync(fault):
    """Once the game has started, which writes its secrets from the main thread."""
    os.fsync = lambda _: threading.current_thread() is threading.main_thread() or fault()


def crash_while_writing():
    in_place_of_fsync(lambda: os._exit(9))


def crash_while_migrating():
    """After the old table has been dropped."""
    connect = sqlite3.connect

    def connect_and_crash(*args, **options):
        db = connect(*args, **options)
        db.set_trace_callback(lambda statement: "CREATE INDEX" in statement and os._exit(9))
        return db

    sqlite3.connect = connect_and_crash


def crash_while_sweeping():
    """After the first file."""
    rename_in, calls = game.ReplayFolder.rename_in, itertools.count()
    game.ReplayFolder.rename_in = lambda *given: os._exit(9) if next(calls) else rename_in(*given)


def slow_disk():
    in_place_of_fsync(lambda: time.sleep(0.7))


def hung_disk():
    in_place_of_fsync(lambda: time.sleep(6))


def slow_reads():
    game.Store.read_records = lambda *_: time.sleep(8) or {}


def broken_writer():
    save = game.Store.save
    game.Store.save = lambda store, jobs=(): 1 / 0 if jobs else save(store)


def slow_pages():
    """Each also says in which tick it was made. A stall in the first lookups bunches them up."""
    stall_ends = cache(lambda: time.monotonic() + 0.5)

    def look_up(invitation):
        time.sleep(max(stall_ends() - time.monotonic(), 0))
        return invitation

    game.on_present_network = look_up
    game.Site._config = lambda site, _: time.sleep(0.02) or {"at": site.hub.ticks}


def huge_room_lists():
    game.rooms_view = lambda _: {"type": "rooms", "filler": "x" * 10**6}


def cursed_is_broken():
    game.Cursed.after_tick = lambda mode: 1 / (mode.round.tick < 5)


def second_player_is_big():
    game.Brawl.after_tick = lambda mode: mode.power.__setitem__(1, 9999)


def everyone_is_within_reach():
    game.within_reach = lambda hunter, runner: runner.score > 5


def wild_wall_clock():
    """Every reading is a day later, or a day earlier, than the one before."""
    jumps = itertools.cycle([86400, 86400, -86400, -86400])
    wall = itertools.accumulate(jumps, initial=time.time())
    time.time, time.time_ns = lambda: next(wall), lambda: int(next(wall) * 1e9)


def moves_to_another_network():
    addresses = itertools.chain([["192.168.1.20"]], itertools.repeat(["10.0.0.7"]))
    game.local_addresses = lambda: next(addresses)


def python_3_15():
    connect = sqlite3.connect
    sqlite3.connect = lambda database, /, **options: connect(database, **options)


def windows_accept():
    """The first accept is reset, and the platform's default loop, which that would end, is gone."""
    accept, resets = socket.socket.accept, [ConnectionResetError()]

    def accept_or_reset(listener):
        if resets:
            raise resets.pop()
        return accept(listener)

    socket.socket.accept = accept_or_reset
    asyncio.new_event_loop = asyncio.events.new_event_loop = None


def release_1_1():
    rules_view = game.rules_view
    game.rules_view = lambda *rules: {
        k: v for k, v in rules_view(*rules).items() if "team" not in k
    }
