"""Parsing messages."""

import json
import random
import re

import pytest

from examples_in_docs import CLIENT, DOC, SERVER
from fuzz import mangle, scramble
from game import (
    MESSAGES,
    Command,
    Message,
    Refusal,
    encode,
    parse_command,
    parse_hello,
    parse_room_name,
)
from harness import ROOT
from rooms import room_with


def test_every_message_type_and_error_code_is_documented():
    source = (ROOT / "game.py").read_text()
    assert {"hello", *MESSAGES} == CLIENT.keys()
    assert {"frame", *re.findall(r'"type": ?"(\w+)"', source)} == SERVER.keys()
    codes = set(re.findall(r'(?:Refusal\(|check_lock\(person,)\s*"([\w-]+)"', source))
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
                room.people.describe(people[0].person, name=parse_hello(text).claim.name)
                room.room.settle()
            else:
                kind, value, _ = parse_command(text)
                if kind in room.you(visitor := rng.choice(people))["actions"]:
                    command = Command(visitor.screen, [visitor], value)
                    room.apply(MESSAGES[kind].act(room.room, command))
        except Refusal as refusal:
            refused += bool(str(refusal).encode())
        room.tick()
        encode([room.view, room.you(people[0])]).encode()
    assert 3000 < refused < 6000
