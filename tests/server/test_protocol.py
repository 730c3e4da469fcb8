"""Parsing messages, and docs/protocol.md against the real server."""

import json
import random
import re

import pytest

from fuzz import mangle, scramble
from game import COMMANDS, Message, Refusal, encode, parse_command, parse_hello, parse_room_name
from harness import QUICK, ROOT, ranked
from rooms import room_with

DOC = (ROOT / "docs" / "protocol.md").read_text()


def examples(text):
    found = re.findall(r"```json\n(.*?)```|`(\{\"type.*?\})`", text, re.DOTALL)
    return [json.loads(block or inline) for block, inline in found]


CLIENT, SERVER = (
    {
        example["type"] if isinstance(example, dict) else "frame": example
        for example in examples(part)
    }
    for part in DOC.split("## From the server")
)
ABRIDGED = {"rules", "boards", "cpu_wins"}  # the doc shows only some of their keys


def assert_same_shape(example, real, name=""):
    if example is None or real is None:
        return
    assert type(example) is type(real), name
    if isinstance(example, dict) and name != "breakdown":
        assert example.keys() <= real.keys() if name in ABRIDGED else example.keys() == real.keys()
        for key in example:
            assert_same_shape(example[key], real[key], key)
    elif isinstance(example, list):
        for shown, sent in zip(example, real, strict=False):
            assert_same_shape(shown, sent, name)


def test_every_documented_example_holds_against_the_server(serve):
    server = serve(rules=QUICK | ranked(2), limits={"LOOKUP_RATE": (100, 2.0)})
    client, unsent, seen = server.connect(), dict(CLIENT), {}

    def exchange(kinds, reply, *where, **fields):
        for kind in kinds.split():
            client.socket.send(json.dumps(unsent.pop(kind)))
        seen[reply] = client.expect(reply, *where, **fields)

    exchange("hello", "welcome")
    exchange("wait ready", "room", starts_in=None)
    exchange("mode", "room", mode="cursed")
    client.send("mode", mode="classic")
    exchange("cpu", "round")
    exchange("pause", "room", lambda room: room["pause"])
    exchange("resume stay", "room", pause=None)
    exchange("leave", "room", phase="result")
    exchange("queue solo", "room", phase="countdown")
    client.send("input", steer="R")
    client.send("ready", ready=True)
    server.join(bot=True)
    exchange("duel", "round", ids=[1, 2])
    exchange("input pong", "ping")
    client.send("input", steer="R")
    exchange("chat", "chat")
    exchange("profile", "player")
    exchange("rooms", "rooms")
    exchange("", "room", phase="result")
    result = seen["room"]
    exchange("records", "records")
    exchange("people", "people")
    exchange("level readmit seats length series lock", "room", locked=True)
    exchange("companion", "room", lambda room: room["you"]["companions"])
    exchange("part", "room", lambda room: not room["you"]["companions"])
    exchange("hold release remove", "error", code="not-now")
    exchange("start", "round")
    exchange("leader person rematch unplugged everyone teams swap shuffle relaxed", "error")
    exchange("carry-on new-night lead rename merge forget answer ask link", "link")
    exchange("directory", "directory")
    host = server.join(host=server.host_key, watch=True)
    seen["requests"] = host.expect("requests")
    host.send("forget", voice=seen["directory"]["people"][0]["voice"])
    seen["forgotten"] = host.expect("forgotten")
    client.send("input", steer="north")
    exchange("bye", "error", code="bad-message")
    seen |= {"room": result, "frame": client.frames[-1]}

    assert not unsent
    assert seen["error"] == SERVER["error"]
    assert seen["records"]["boards"]["classic"]
    for kind, example in SERVER.items():
        assert_same_shape(example, seen[kind])


def test_every_message_type_and_error_code_is_documented():
    source = (ROOT / "game.py").read_text()
    assert {"hello", *COMMANDS} == CLIENT.keys()
    assert {"frame", *re.findall(r'"type": "(\w+)"', source)} == SERVER.keys()
    codes = set(re.findall(r'Refusal\(\s*"([\w-]+)"', source))
    rows = re.findall(r"(?m)^\| (`.*?) \|", DOC.split("## Errors")[1])
    assert codes == set(re.findall(r"[\w-]+", " ".join(rows))) > {"full"}


def test_another_version_gets_a_clear_message(serve):
    client = serve().connect()
    client.send("hello", version=2)
    assert "version 1, and the client speaks 2" in client.expect("error", code="version")["message"]
    client.expect("closed")


@pytest.mark.parametrize(
    "typed, name",
    [("", "main"), (" Game  Night ", "game-night"), ("\uff21\uff22", "ab"), ("नमस्ते", "नमस्ते")],
)
def test_room_names_as_people_type_them(typed, name):
    assert parse_room_name(typed) == name == parse_room_name(name)


@pytest.mark.parametrize("typed, cause", [("a" * 25, "at most 24"), ("<b>", "only letters")])
def test_a_bad_room_name_says_why(typed, cause):
    with pytest.raises(Refusal, match=cause):
        parse_room_name(typed)


def test_text_keeps_every_script_and_loses_control_codes():
    def words(text):
        return Message(json.dumps({"text": text})).words("text", 30)

    assert words("مرحبا 你好 👩\u200d🚀 <b>") == "مرحبا 你好 👩\u200d🚀 <b>"
    assert words(" a\r\n\x1b[2J\x9b\u202e\ud800\u2028b ") == "a [2J b"
    with pytest.raises(Refusal, match="limit is 30"):
        words("x" * 31)


@pytest.mark.parametrize("blank", ["\u200b", "\u3164 \u2800", "\u0301\ufe0f", "\u200d\u2060"])
def test_text_with_nothing_visible_is_no_text(blank):
    assert Message(json.dumps({"name": blank})).claim().name == ""


def test_fuzzed_messages_are_obeyed_or_refused():
    rng, refused = random.Random(1), 0
    room, *people = room_with(3)
    for attempt in range(6000):
        example = rng.choice(list(CLIENT.values()))
        text = (
            json.dumps(mangle(example, rng))
            if attempt % 2
            else scramble(encode(example).encode(), rng)
        )
        try:
            if example["type"] == "hello":
                room.room.describe(people[0], parse_hello(text).claim)
            else:
                kind, value, _ = parse_command(text)
                if kind in room.you(visitor := rng.choice(people))["actions"]:
                    room.act(visitor, kind, value)
        except Refusal as refusal:
            refused += bool(str(refusal).encode())
        room.tick()
        encode([room.view, room.you(people[0])]).encode()
    assert 3000 < refused < 6000
