"""Runs game.py's main with a test's settings. As a program, it takes them first, as JSON."""

import json
import os
import sys
from dataclasses import fields

import faults
import game


def rules_of(kind, values):
    return kind(
        **{each.name: values.pop(each.name) for each in fields(kind) if each.name in values}
    )


def serve(arguments, rules=None, limits=None, fault=None):
    values = dict(rules or {})
    rules, room_rules = (rules_of(kind, values) for kind in (game.Rules, game.RoomRules))
    assert not values, "no such rule"
    for name, value in (limits or {}).items():
        assert hasattr(game, name), "no such limit"
        setattr(game, name, value)
    if fault:
        getattr(faults, fault)()
    game.main(arguments, rules, room_rules)


def serve_into(stdout, stderr, arguments, settings):
    for stream, path in [(sys.stdout, stdout), (sys.stderr, stderr)]:
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), stream.fileno())
    serve(arguments, **settings)


if __name__ == "__main__":
    serve(sys.argv[2:], **json.loads(sys.argv[1]))
