"""Runs game.py's main with a test's settings: the first argument, as JSON."""

import json
import sys
from dataclasses import fields

import faults
import game


def rules_of(kind, values):
    return kind(
        **{each.name: values.pop(each.name) for each in fields(kind) if each.name in values}
    )


settings = json.loads(sys.argv[1])
rules, room_rules = (rules_of(kind, settings["rules"]) for kind in (game.Rules, game.RoomRules))
assert not settings["rules"], "no such rule"
for name, value in settings["limits"].items():
    assert hasattr(game, name), "no such limit"
    setattr(game, name, value)
if settings["fault"]:
    getattr(faults, settings["fault"])()
game.main(sys.argv[2:], rules, room_rules)
