"""Parsing messages, and docs/protocol.md against the real server."""

import json
import random
import re
from unittest.mock import Mock

import pytest

from fuzz import mangle, scramble
from game import Message, Refusal, dispatch, encode, parse_hello, parse_room_name, room_view
from harness import ROOT
from rooms import room_with, tick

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
ABRIDGED = {"rules", "boards"}  # the doc shows only some of their keys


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
    server, unsent, seen = serve(patch="game.ROUND_TICKS = 20"), dict(CLIENT), {}
    client = server.connect()

    def exchange(kinds, reply, **fields):
        for kind in kinds.split():
            client.socket.send(json.dumps(unsent.pop(kind)))
        seen[reply] = client.expect(reply, **fields)

    exchange("hello", "welcome")
    exchange("wait ready", "room", starts_in=None)
    exchange("mode", "room", mode="cursed")
    client.send("mode", mode="classic")
    exchange("cpu", "round")
    exchange("leave", "room", phase="result")
    client.send("leave")
    exchange("queue solo", "room", phase="countdown")
    client.send("ready", ready=True)
    other = server.join()
    exchange("duel", "round", ids=[1, 2])
    exchange("input pong", "ping")
    client.send("input", steer="R")
    exchange("chat", "chat")
    exchange("profile rooms", "rooms")
    exchange("", "room", phase="result")
    result = seen["room"]
    exchange("records", "records")
    other.send("rematch")
    exchange("rematch", "round")
    client.send("input", steer="north")
    exchange("", "error")
    seen |= {"room": result, "frame": client.frames[-1]}

    assert not unsent
    assert seen["error"] == SERVER["error"]
    assert seen["records"]["boards"]["classic"]
    for kind, example in SERVER.items():
        assert_same_shape(example, seen[kind])


def test_every_message_type_and_error_code_is_documented():
    source = (ROOT / "game.py").read_text()
    assert set(re.findall(r'case "(\w+)":', source.split("# ---- To clients")[0])) <= CLIENT.keys()
    assert set(re.findall(r'"type": "(\w+)"', source)) <= SERVER.keys()
    for code in re.findall(r'Refusal\(\s*"([\w-]+)"', source):
        assert f"`{code}`" in DOC.split("## Errors")[1]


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
                people[0].profile = parse_hello(text).profile
            else:
                dispatch(text, room, rng.choice(people), Mock())
        except Refusal as refusal:
            refused += bool(str(refusal).encode())
        tick(room)
        encode(room_view(room, "")).encode()
    assert 3000 < refused < 6000
