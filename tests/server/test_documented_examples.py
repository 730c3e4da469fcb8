"""Each example in docs/protocol.md does to the real server what the doc says that it does."""

import json
import time

from examples_in_docs import CLIENT, SERVER
from harness import NO_GHOSTS, PATIENCE, QUICK, ranked

ABRIDGED = {"rules", "boards", "cpu_wins", "state"}  # the doc shows only some of their keys
RULES = QUICK | NO_GHOSTS | ranked(900) | {"counted_ticks": 0}
LIMITS = {"LOOKUP_RATE": (100, 2.0), "ROOM_NEWS_RATE": (10**6, 10**6)}


def assert_same_shape(example, real, name=""):
    if example is None or real is None:
        return
    assert type(example) is type(real), name
    if isinstance(example, dict) and name != "breakdown":
        assert example.keys() - real.keys() == set(), name
        assert name in ABRIDGED or real.keys() - example.keys() == set(), name
        for key in example:
            assert_same_shape(example[key], real[key], key)
    elif isinstance(example, list):
        for shown, sent in zip(example, real, strict=False):
            assert_same_shape(shown, sent, name)


class Reader:
    """Someone who tries the examples. Only ids, which differ from game to game, are filled in."""

    def __init__(self, server):
        self.server, self.client, self.sent, self.seen = server, server.connect(), set(), set()
        self.try_("hello", "welcome", id=1)

    def try_(self, kind, reply="room", where=lambda _: True, given=None, by=None, **fields):
        assert set(given or {}) <= {"id", "as", "voice"} & CLIENT[kind].keys()
        client = by or self.client
        client.socket.send(json.dumps(CLIENT[kind] | (given or {})))
        self.sent.add(kind)
        return self.hear(reply, where, client, **fields)

    def hear(self, kind, where=lambda _: True, client=None, **fields):
        """An error on the way fails it, so that no example passes by being refused."""
        client, deadline = client or self.client, time.monotonic() + PATIENCE
        while (message := client.inbox.get(timeout=PATIENCE))["type"] != kind or not (
            fields.items() <= message.items() and where(message)
        ):
            assert message["type"] not in ("error", "closed"), message
            assert time.monotonic() < deadline, f"no {kind} {fields} came"
        assert_same_shape(SERVER[kind], message.get("frame", message))
        self.seen.add(kind)
        return message

    def join(self, **hello):
        return self.server.join(bot=True, **hello)


def offers(action):
    return lambda room: action in room["you"]["actions"]


def playing_alone(reader):
    reader.hear("room", starts_in=10)
    reader.try_("ready", starts_in=None, where=lambda room: not room["people"][0]["ready"])
    reader.client.send("ready", ready=True), reader.hear("room", starts_in=10)
    reader.try_("wait", starts_in=None, where=lambda room: room["people"][0]["ready"])
    reader.try_("level", level="hard")
    reader.try_("cpu", "round", lambda setup: setup["players"][1]["name"] == "CPU (easy)")
    reader.try_("pause", pause={"cause": "player", "seconds": None})
    reader.try_("resume", where=lambda room: room["pause"] and room["pause"]["cause"] == "resuming")
    reader.hear("room", phase="playing", pause=None)
    reader.try_("leave", where=lambda room: room["result"] and room["result"]["reason"] == "left")
    reader.try_("rematch", "round", lambda setup: len(setup["players"]) == 2)
    reader.client.send("leave"), reader.hear("room", phase="result")
    reader.try_("mode", mode="cursed")
    reader.try_("solo", "round", lambda setup: len(setup["players"]) == 1, mode="cursed")


def a_duel(reader):
    reader.try_("solo", "round")
    reader.client.send("input", steer="D"), reader.hear("frame", tick=3)
    rival = reader.join()
    reader.hear("room", offers("duel"))
    reader.try_("duel", "round", ids=[1, 2])
    reader.client.send("input", steer="D")
    reader.hear("frame", tick=2)
    reader.client.send("input", steer="stop")
    reader.try_("chat", "chat", text="gg")
    reader.try_("profile", "player", name="Greedier"), reader.hear("renamed", label="Greedier")
    reader.try_("unplugged", where=lambda room: room["pause"])
    reader.client.send("resume"), reader.join()
    rival.send("leave")
    reader.hear("room", lambda room: room["result"] and room["result"]["bests"][0])
    reader.try_("records", "records", lambda records: records["boards"]["classic"])
    reader.try_("new-night", standings=[])
    reader.try_("queue", by=rival, seats=[1, 2, 3])


def steering_and_the_link(reader):
    reader.try_("solo", "round")
    reader.client.send("input", steer="D")
    reader.hear("frame", tick=2), reader.client.send("input", steer="stop")
    reader.hear("frame", tick=115)  # an input is put off by ten ticks at most
    before = reader.try_("input", "frame", tick=123)["frame"][1][0]
    assert reader.hear("frame", tick=124)["frame"][1][0] == before - 31
    reader.client.answers_pings = False
    ping = reader.hear("ping")
    reader.hear("frame", tick=reader.client.frames[-1][0] + 6)
    reader.try_("pong", "ping", lambda ping: ping["ms"][0] >= 400, given={"id": ping["id"]})
    watcher = reader.join(watch=True)
    reader.try_("bye", "frame"), reader.client.close(4000)
    assert not watcher.expect("room", lambda room: not room["people"][0]["connected"])["pause"]


def hearing_a_rival(reader):
    one, two = (reader.server.join("room=people") for _ in range(2))
    two.expect("frame", tick=1), two.send("input", steer="L", tick=9)
    reader.hear("steer", client=one, of=[1, "L", 9])


def leading(reader):
    reader.try_("length", length=600)
    reader.try_("series", series=3)
    reader.try_("head-start", head_start=True)
    reader.try_("shuffle", shuffle=True)
    reader.try_("relaxed", relaxed=True)
    reader.try_("seats", seats=[1, None, None, None])
    _, pest = reader.join(), reader.join(token="p" * 20)
    teams = [each["team"] for each in reader.try_("teams", teams=True, crowd=3)["people"]]
    seat = next(seat for seat, team in enumerate(teams) if teams.count(team) == 2)
    reader.try_(
        "swap",
        where=lambda room: room["people"][seat]["team"] != teams[seat],
        given={"id": seat + 1},
    )
    reader.try_("lock", locked=True)
    reader.try_("remove", crowd=2, given={"id": pest.welcome["id"]})
    reader.try_(
        "readmit", where=lambda room: not room["you"]["removed"], given={"id": pest.welcome["id"]}
    )
    reader.client.send("ready", ready=False)
    reader.try_("cpus", where=lambda room: len(room["cpus"]) == 2)
    reader.try_("start", "round", lambda setup: len(setup["players"]) == 4, ids=[1, 2])
    reader.try_("leader", leader=2)
    reader.try_("rooms", "rooms", lambda rooms: rooms["rooms"][0]["locked"])


def people_and_the_host(reader):
    reader.client.send("seats", count=4)
    here = reader.try_("companion", "people", lambda people: len(people["here"]) == 2)["here"]
    reader.try_("part", "people", lambda people: len(people["here"]) == 1, {"as": here[1]["id"]})
    reader.try_("person", "people", lambda people: people["here"][0]["name"] == "Cy")
    voice = reader.try_("people", "people", lambda people: people["others"])["here"][0]["voice"]
    code = reader.try_("link", "link", label="Cy")["link"].partition("#be=")[2]
    reader.server.join("room=den", token="d" * 20, code=code), reader.hear("linked")
    host = reader.join(host=reader.server.host_key, watch=True)
    reader.try_("lead", by=host, leader=host.welcome["id"])
    reader.try_("directory", "directory", lambda it: "Cy" in str(it), by=host)
    reader.try_("rename", "directory", lambda it: "Cy" not in str(it), {"voice": voice}, host)
    reader.try_("forget", "forgotten", given={"voice": voice}, by=host, voice=voice)
    reader.client.send("input", steer="north")
    assert reader.client.expect("error") == SERVER["error"]
    reader.seen.add("error")


def test_every_documented_example_has_its_effect(serve, tmp_path):
    sent, seen = set(), set()
    steering = steering_and_the_link, hearing_a_rival
    for tour in (playing_alone, a_duel, *steering, leading, people_and_the_host):
        with serve(
            "--seed", 3, "--data", tmp_path / tour.__name__, rules=RULES, limits=LIMITS
        ) as server:
            tour(reader := Reader(server))
        sent, seen = sent | reader.sent, seen | reader.seen
    assert (sent, seen) == (CLIENT.keys(), SERVER.keys())
