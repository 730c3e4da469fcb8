"""The terminal's key for each thing that the room offers. None of them lies near WASD."""

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple, TypeVar

from clients.live.visit import Visit

# The key and the label of each action that needs no more.
ACTION_KEYS: Final = {
    "duel": ("n", "Start duel now"),
    "solo": ("p", "Start Solo"),
    "start": ("g", "Start now"),
    "wait": ("h", "Wait for a friend"),
    "pause": ("p", "Pause"),
    "resume": ("p", "Resume"),
    "queue": ("j", "Join in"),
    "leave": ("l", "Leave"),
}

Option = TypeVar("Option")


class Choice(NamedTuple):
    key: str
    label: str
    kind: str  # of the message that it sends
    fields: Mapping[str, object] = {}


def choices(visit: Visit) -> list[Choice]:
    return [choice for action in visit.actions for choice in choices_for(visit, action)]


def choices_for(visit: Visit, action: str) -> list[Choice]:
    room, between_rounds = visit.room, visit.phase in ("lobby", "result")
    if action == "rematch":
        return [Choice("y", "Rematch" if visit.screen == "result" else "Ready", action)]
    if action == ("level" if room["cpus"] else "cpu") and between_rounds:
        return level_choices(visit)
    if action == "mode":
        mode = following(room["mode"], room["you"]["modes"])
        return [Choice("m", f"Mode: {room['mode']}", action, {"mode": mode})]
    if action == "head-start":
        return [Choice("o", "Head start", action, {"on": True})]
    if action == "cpus" and between_rounds and visit.seated:
        return cpu_count_choices(visit)
    if action == "teams" and between_rounds and visit.has_room_for_teams:
        label = "Teams: on" if room["teams"] else "Teams: off"
        return [Choice("t", label, action, {"on": not room["teams"]})]
    return [Choice(*ACTION_KEYS[action], action)] if action in ACTION_KEYS else []


def level_choices(visit: Visit) -> list[Choice]:
    """With CPUs there already, the key is Ready, at that level."""
    kind = "rematch" if visit.room["cpus"] else "cpu"
    levels = enumerate(visit.rules["levels"], 1)  # weakest first
    return [Choice(str(key), f"CPU {name}", kind, {"level": name}) for key, name in levels]


def cpu_count_choices(visit: Visit) -> list[Choice]:
    cpus, most = len(visit.room["cpus"]), max(visit.rules["seat_counts"]) - len(visit.next_players)
    count = following(cpus, range(most + 1))
    return [Choice("u", f"CPUs: {cpus}", "cpus", {"count": count})] if most else []


def following(option: Option, options: Sequence[Option]) -> Option:
    """The first follows the last, and one that is no longer on offer."""
    place = options.index(option) + 1 if option in options else 0
    return options[place % len(options)]
