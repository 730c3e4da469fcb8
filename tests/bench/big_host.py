"""One duel, while all that touches stored data is timed: on a full folder, and an empty one."""

import argparse
import asyncio
import json
import os
import random
import sqlite3
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import game
from bench.crowd import Visitor, timing
from bench.report import report
from harness import QUICK, Client, Server, run_game, until
from rooms import record

FILLED = 0.95  # of each limit, which is past the warnings
PLAYERS_IN_REPLAYS = 200
AT_ONCE = 8


def token_of(number):
    return f"{number:020}"


def person_of(number):
    """Four in five are called Sam, as namesakes cost the most to list."""
    name = "Sam" if number % 5 else f"Player {number}"
    return game.Person(f"{number:032x}", name, "A" * game.PICTURE_SIDE**2 * 4, last_seen=20260101)


def fill_replays(folder, people):
    """Whole duels. Each person's are hard links to one file, or the disk would need 5 GB."""
    header, _, rest = record(1, length=game.Rules.round_ticks).partition("\n")
    folder.mkdir(parents=True)
    names = []
    for number in range(int(FILLED * game.MAX_REPLAYS_BYTES / len(header + rest))):
        names.append(f"20260101-000000-{number:08x}.jsonl")
        if number < PLAYERS_IN_REPLAYS:
            voices = [people[number % len(people)].public_id, ""]
            text = json.dumps(json.loads(header) | {"voices": voices})
            (folder / names[-1]).write_text(f"{text}\n{rest}")
        else:
            os.link(folder / names[number % PLAYERS_IN_REPLAYS], folder / names[-1])
    return names


def stored_room(people):
    room = game.Room("", iter(()), game.Rules(), game.RoomRules())
    for person in people:
        member = game.Member(0, person, game.absent_screen())
        room.tallies.standings[person] = game.Standing(member, wins=1, points=100)
    return game.dump_room(room)


def fill_records(store, people, replays):
    """Everyone is on Classic's boards, and then plays at random until the file is nearly full."""
    rng, match = random.Random(1), game.Match(1)
    jobs = [game.keeping(p, [game.digest_of(token_of(n))]) for n, p in enumerate(people)]
    for number in range(game.MAX_STORED_ROOMS):
        stored = stored_room(rng.sample(people, min(len(people), game.MAX_STORED_STANDINGS)))
        jobs.append(game.keeping_room(f"room-{number}", stored))
    rivals = ["nobody", "people", "normal"]
    while jobs:
        assert not store.save(jobs).problem
        jobs, against = [], rivals.pop() if rivals else rng.choice(["people", *game.SKILLS])
        room_left = FILLED * game.MAX_DATABASE_BYTES - store.records.path.stat().st_size
        for person in people[: int(room_left // 1000)] if room_left > 10**5 else []:
            finished = game.FinishedRound("main", match, None, rng.choice(replays), [None])
            beat = [rng.choice(people).id] if against == "people" else []
            won, points = rng.random() < 0.5, rng.randrange(900)
            jobs.append(game.Score(person.id, points, won, finished, 0, against, 0, beat, won))
        if not rivals:
            match = game.Match(1, rng.choice(["classic", "tag", "cursed", "brawl"]))


def fill(folder, how_many):
    people = [person_of(number) for number in range(how_many)]
    replays = fill_replays(folder / "replays", people)
    fill_records(game.Store(folder), people, replays)
    copy = folder.with_name("copy")  # last night's
    (copy / "replays").mkdir(parents=True)
    for name in replays:
        os.link(folder / "replays" / name, copy / "replays" / name)


class Errands:
    """Each returns once its work is done. They run in the order written."""

    def __init__(self, port, host_key, data):
        self.port, self.host_key, self.data = port, host_key, data

    def get(self, path):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path, headers={"Player-Token": token_of(1)})
            reply = connection.getresponse()
            assert reply.status == 200, (path, reply.status)
            return reply.read()

    def ask(self, kind, reply=None, **fields):
        self.host.send(kind, **fields)
        return self.host.expect(reply or kind)

    def has(self, query):
        with closing(sqlite3.connect(self.data / game.RECORDS_FILE)) as db:
            return db.execute(query).fetchone()

    def do_enter_a_remembered_room(self):
        self.host = Client(f"ws://127.0.0.1:{self.port}/ws?room=room-0")
        self.host.greet(token=token_of(1), person=person_of(1).id, host=self.host_key)
        self.own = self.host.expect("people")["here"][0]
        self.host.expect("room")

    def prepare_a_round(self):
        self.ask("solo", "round"), self.host.send("input", steer="R")
        self.host.expect("frame", tick=5)

    def do_save(self):
        self.host.send("leave")
        self.replay = self.host.result()["replay"]

    def do_people(self):
        self.ask("people")

    def do_profile(self):
        self.ask("profile", "people", name="Sammy")

    def do_link(self):
        self.ask("link")

    def do_rooms(self):
        self.ask("rooms")

    def do_records_by_socket(self):
        assert self.ask("records")["boards"]["classic"]

    def do_directory(self):
        self.ask("directory")

    def do_page(self):
        self.get("/")

    def do_records_by_http(self):
        self.get("/records?mode=classic&group=people")

    def do_eight_open_records(self):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(self.get, ["/records?mode=classic"] * AT_ONCE))

    def do_replay(self):
        self.get(f"/replays/{self.replay}")

    def do_best_replay(self):
        self.get("/replays/best?mode=classic")

    def do_face(self):
        self.get(f"/faces/{self.own['voice']}")

    def do_backup(self):
        run = run_game("--data", self.data, "--backup", self.data.with_name("copy"))
        assert run.returncode == 0, run.stderr

    def do_rename(self):
        self.ask("rename", "directory", voice=self.own["voice"], name="Bo")

    prepare_another_round = prepare_a_round

    def do_forget(self):
        self.forgot_at = self.started
        self.ask("forget", "directory", voice=self.own["voice"])

    def do_save_while_replays_are_rewritten(self):
        self.do_save()

    def do_rewrite_the_replays(self):
        self.started = self.forgot_at
        until(lambda: not self.has("SELECT 1 FROM sweeps"), 120)


def run_errands(*arguments):
    errands, times = Errands(*arguments), {}
    for name in [name for name in vars(Errands) if name.startswith(("do_", "prepare_"))]:
        errands.started = time.monotonic()
        getattr(errands, name)()
        if name.startswith("do_"):
            times[f"{name.removeprefix('do_')}_ms"] = round(
                1000 * (time.monotonic() - errands.started)
            )
        time.sleep(0.5)  # within the rate for requests, and so that each meets several ticks
    return times


async def play_beside_errands(server):
    duel = [await Visitor.join(server.port, "steady") for _ in range(2)]
    with ProcessPoolExecutor(1) as other_process:
        work = other_process.submit(run_errands, server.port, server.host_key, server.data)
        times = await asyncio.wrap_future(work)
    assert not any(player.done.done() for player in duel), "the duel was dropped"
    return {"worst_gap_ms": timing(duel)["max_gap_ms"], **times}


def measure(people):
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        if people:
            fill(data, people)
        started = time.monotonic()
        with Server(data, "--round-seconds", 90, rules=QUICK) as server:
            start_up_ms = round(1000 * (time.monotonic() - started))
            sizes = {
                "database_mb": round((data / game.RECORDS_FILE).stat().st_size / 10**6),
                "replays": len(os.listdir(data / "replays")),  # noqa: PTH208 (only a count)
            }
            row = sizes | {"start_up_ms": start_up_ms} | asyncio.run(play_beside_errands(server))
        assert "Traceback" not in server.errors, server.errors
        return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=5000)
    game.log.disabled = True  # the folder is meant to be nearly full
    rows = {"empty": measure(0), "full": measure(parser.parse_args().people)}
    worst, empty = (rows[name]["worst_gap_ms"] for name in ("full", "empty"))
    ratio = round(worst / empty, 2)
    report(rows, sideways=True, worst_gap_ms=worst, empty_worst_gap_ms=empty, gap_ratio=ratio)


if __name__ == "__main__":
    main()
