"""Whatever browsers and the host do, through restarts and locks, everyone stays who they are.

It drives the real Hub and the real Store. Only sockets and the event loop are left out.
"""

import json
import random
import sqlite3
from collections import defaultdict
from itertools import count

import pytest

import game
from harness import run_async

HOST_KEY = "h" * 22
RULES = game.Rules(round_ticks=6, countdown_ticks=1)
ROOM_RULES = game.RoomRules(ranked_ticks=6, grace_ticks=2, save_wait_ticks=1)


class Socket:
    """It keeps the last message of each type, and everything as text."""

    def __init__(self):
        self.dismissed, self.heard, self.texts = False, {}, []

    def post(self, text):
        self.texts.append(text)
        if isinstance(message := json.loads(text), dict):
            self.heard[message["type"]] = message

    def dismiss(self, refusal):
        assert refusal.code in ("replaced", "stopped"), refusal
        self.dismissed = True


class Browser:
    """As the page does, it remembers who last played in it."""

    def __init__(self, number):
        self.token, self.claim, self.connection = f"{number:020}", {"person": "new"}, None

    @property
    def is_open(self):
        return bool(self.connection) and not self.connection.socket.dismissed

    @property
    def heard(self):
        return self.connection.socket.heard

    def send(self, kind, **fields):
        self.connection.receive(json.dumps({"type": kind, **fields}))

    def remember(self):
        for own in self.heard["people"]["here"][:1]:
            self.claim = {key: own[key] for key in ("person", "name")}


class Walk:
    def __init__(self, folder, seed):
        self.folder, self.rng, self.numbers = folder, random.Random(seed), count()
        self.browsers, self.host = [Browser(n) for n in range(4)], Browser(99)
        self.owners = defaultdict(set)  # by person's id, as all of these are
        self.rounds = defaultdict(list)
        self.names = defaultdict(set)
        self.forgotten, self.linked, self.heirs = set(), set(), {}
        self.lock = self.hub = None
        self.restart()

    # ---- Steps

    def restart(self):
        self.unlock()
        if self.hub:
            self.hub.close(), self.flush(), self.note_rounds()
        for browser in [*self.browsers, self.host]:
            browser.connection = None
        invitation = game.Invitation(1, "", "", tunnelled=False, host_key=HOST_KEY)
        self.hub = game.Hub(game.Store(self.folder), invitation, RULES, ROOM_RULES, 3)
        self.hub.load()
        self.connect(self.host, "office", host=HOST_KEY, watch=True)

    def connect(self, browser, room, **more):
        if browser.is_open:
            self.close(browser)
        hello = json.dumps({"type": "hello", "version": 1, "token": browser.token} | more)
        browser.connection = self.hub.admit(Socket(), room, game.parse_hello(hello, HOST_KEY))
        browser.remember()
        return browser.claim["person"]

    def visit(self, browser):
        claim, before = browser.claim, browser.claim["person"]
        wanted = self.heirs.get(before, before)
        if wanted != "new" and wanted not in self.hub.people.by_id:
            assert not self.rounds[wanted] and wanted not in self.linked, "someone is not known"
            self.owners[wanted] = {browser}
        now = self.connect(browser, self.rng.choice("ab"), **claim)
        assert (now == wanted) == (browser in self.owners[wanted]), "a browser changed its person"
        if now != wanted:
            self.names[before].clear()  # two people now have it
        self.owners[now].add(browser)

    def close(self, browser):
        browser.connection.sockets.detach(browser.connection, on_purpose=True)
        browser.connection = None

    def rename(self, browser):
        name = self.new_name(browser.claim["person"])
        if self.rng.random() < 0.5:
            browser.send("profile", name=name)
        else:
            self.host.send("rename", voice=browser.heard["people"]["here"][0]["voice"], name=name)
        assert browser.heard["people"]["here"][0]["name"] == name

    def hand_over(self, browser):
        others = [{"person": each["person"]} for each in browser.heard["people"]["others"]]
        browser.send("person", **self.rng.choice([{"person": "new"}, *others]))
        browser.remember()
        self.owners[browser.claim["person"]].add(browser)

    def link(self, browser):
        maker, voice = browser, browser.heard["people"]["here"][0]["voice"]
        if self.rng.random() < 0.5:
            maker = self.host
        maker.send("link", **({"voice": voice} if maker is self.host else {}))
        code, person = maker.heard["link"]["link"].partition("#be=")[2], browser.claim["person"]
        other = self.rng.choice([each for each in self.browsers if each is not browser])
        assert self.connect(other, self.rng.choice("ab"), code=code, **other.claim) == person
        self.owners[person].add(other), self.linked.add(person)

    def play(self, browser):
        browser.send("solo"), browser.send("start")
        self.tick(2), browser.is_open and browser.send("input", steer=self.rng.choice("URDL"))
        self.tick(self.rng.choice([2, 9]))  # so that other steps fall within rounds too

    def forget(self, _):
        self.host.send("directory")
        listed = self.host.heard["directory"]["people"]
        named = [each for each in listed if each["name"]]
        person = self.hub.person_of(self.rng.choice(named * 5 + listed)["voice"])
        id = person.id
        self.host.send("forget", voice=person.public_id)
        if self.lock:
            assert "not forgotten" in self.host.heard["error"]["message"] and person.id == id
            return
        self.forgotten.add(id), self.rounds.pop(id, None)
        self.heirs = {old: person.id if heir == id else heir for old, heir in self.heirs.items()}
        self.heirs[id], self.owners[person.id] = person.id, set(self.owners[id])
        for browser in filter(lambda each: each.connection, [*self.browsers, self.host]):
            browser.connection.socket.texts.clear()

    def lock_database(self, _):
        self.unlock()
        self.lock = sqlite3.connect(self.folder / "records.sqlite3")
        self.lock.execute("BEGIN EXCLUSIVE")

    def unlock(self, _=None):
        self.lock = self.lock and self.lock.close()

    def step(self):
        browser = self.rng.choice(self.browsers)
        odds = {self.visit: 3, self.lock_database: 1, self.unlock: 3, lambda _: self.restart(): 1}
        if browser.is_open:
            odds |= {self.play: 8, self.rename: 4, self.link: 2, self.hand_over: 2}
            odds |= {self.close: 2, self.forget: 1}
        self.rng.choices(list(odds), odds.values())[0](browser)
        self.tick(1)
        self.check()

    # ---- Keeping track

    def new_name(self, id):
        self.names[id].add(name := f"Name{next(self.numbers):04}")
        return name

    def tick(self, ticks):
        for _ in range(ticks):
            self.hub.tick(), self.note_rounds(), self.flush()
        for browser in filter(lambda each: each.is_open, self.browsers):
            browser.remember()

    def note_rounds(self):
        """From the rooms' own results, and not from what is sent to the store."""
        for sockets in self.hub.rooms.values():
            result = sockets.room.state.result
            if result and result.play.clock > 0 and not hasattr(result, "is_noted"):
                result.is_noted = True
                for member, player in zip(result.play.players, result.play.round.players):  # noqa: B905
                    self.rounds[member.person.id].append((sockets.replay, player.score))

    def flush(self):
        disk = self.hub.disk
        if disk.problem:
            disk.wanted.set()
        while disk.wanted.is_set():
            disk.wanted.clear()
            jobs, disk.jobs = disk.jobs, []
            self.hub.hear(disk.store.save(jobs))

    def check(self):
        gone = [name for id in self.forgotten for name in self.names[id]]
        for browser in filter(lambda each: each.connection, [*self.browsers, self.host]):
            texts = "".join(browser.connection.socket.texts)
            assert not [name for name in gone if name in texts], "a forgotten name on a screen"
        if self.lock:
            return
        files = b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())
        assert not [name for name in gone if name.encode() in files], "a forgotten name in a file"
        with self.hub.disk.store.records.open() as db:
            kept = defaultdict(list)
            for id, *score in db.execute(
                "SELECT person, replay, points FROM rounds ORDER BY rowid"
            ):
                kept[id].append(tuple(score))
            stored = {id for (id,) in db.execute("SELECT id FROM people")}
        assert kept == {id: scores[-20:] for id, scores in self.rounds.items() if scores}
        assert stored == kept.keys() | self.linked - self.forgotten


@pytest.fixture
def unhurried(monkeypatch):
    """A step takes no time here, so no rate or timeout may apply."""
    for name in ("MESSAGE_RATE", "LOOKUP_RATE", "ROOM_NEWS_RATE", "CROWD_NEWS_RATE", "ROUND_RATE"):
        monkeypatch.setattr(game, name, (10**9, 1.0))
    for name, value in [("SILENCE_TICKS", 10**9), ("DOUBLE_CLICK_SECONDS", 0), ("TIDY_TICKS", 20)]:
        monkeypatch.setattr(game, name, value)
    monkeypatch.setattr(game, "LOCK_WAIT_SECONDS", 0)
    monkeypatch.setattr(game, "start_task", run_async)
    monkeypatch.setattr(game, "qr_rows", lambda _: [])
    monkeypatch.setattr(game, "broadcast", lambda sockets, text: [s.post(text) for s in sockets])


@pytest.mark.parametrize("seed", range(8))
def test_a_browser_stays_its_person_a_score_stays_theirs_and_a_forgotten_name_goes(
    tmp_path, unhurried, caplog, monkeypatch, seed
):
    ids = random.Random(seed)
    monkeypatch.setattr("secrets.token_hex", lambda size: ids.randbytes(size).hex())
    walk = Walk(tmp_path, seed)
    for _ in range(300):
        walk.step()
    walk.restart(), walk.check()
    assert "hit an error" not in caplog.text
    assert any(walk.rounds.values()) and any(walk.names[id] for id in walk.forgotten)
    for path in (tmp_path / "replays").iterdir():
        assert game.verify_replay(path.read_text()).tick
