"""What the terminal client says, and which keys it offers. Other people's text is never markup."""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

from rich.text import Text

from clients.drawing import DOT_STYLE, ITEMS, PLAYER_COLOURS, SCARED, hunter_cell
from clients.observation import BONUS, DIRECTIONS, PELLET, WIDTH, Json, Observation
from clients.visit import Visit

KEY: Final = "bold #00d7ff"
FAINT: Final = "#9e9e9e"
ALERT: Final = "bold #ff5f5f"
ARROWS: Final = dict(zip(DIRECTIONS, "↑→↓←", strict=True))
PEOPLE_SHOWN: Final = 4
# The key and the label of each action that needs no more. None of the keys lies near WASD.
ACTION_KEYS: Final = {
    "stay": ("k", "I'm here"),
    "duel": ("n", "Start duel now"),
    "rematch": ("y", "Rematch"),
    "solo": ("p", "Start Solo"),
    "start": ("g", "Start now"),
    "hold": ("h", "Hold"),
    "release": ("h", "Carry on"),
    "wait": ("h", "Wait for a friend"),
    "pause": ("p", "Pause"),
    "resume": ("p", "Resume"),
    "queue": ("j", "Join in"),
    "leave": ("l", "Leave"),
}
LEVEL_KEYS: Final = {"easy": "7", "normal": "8", "hard": "9"}
SOURCES: Final = {
    "dot": "Dots",
    "bonus": "Bonus dots",
    "ghost": "Ghosts eaten",
    "caught": "Caught",
}


class Choice(NamedTuple):
    key: str
    label: str
    kind: str  # of the message that it sends
    fields: Mapping[str, object] = {}


def level_keys(levels: list[str]) -> dict[str, str]:
    """In the server's order. Levels with no key of their own take the other digits in turn."""
    spare = iter("1234560")
    keys = {level: LEVEL_KEYS.get(level) or next(spare, "") for level in levels}
    return {level: key for level, key in keys.items() if key}


def choices(visit: Visit) -> list[Choice]:
    """A key for each action that the server offers."""
    offered = []
    for action in visit.actions:
        if action == "cpu":
            levels = level_keys(visit.rules["levels"]).items()
            offered += [Choice(key, f"CPU {name}", "cpu", {"level": name}) for name, key in levels]
        elif action == "mode":
            modes = visit.room["you"]["modes"]
            following = modes[(modes.index(visit.room["mode"]) + 1) % len(modes)]
            offered.append(Choice("m", f"Mode: {visit.room['mode']}", "mode", {"mode": following}))
        elif action == "seats" and visit.phase in ("lobby", "result"):
            counts, now = visit.rules["seat_counts"], len(visit.room["seats"])
            following = counts[(counts.index(now) + 1) % len(counts)]
            offered.append(Choice("u", f"Seats: {now}", "seats", {"count": following}))
        elif action in ACTION_KEYS:
            offered.append(Choice(*ACTION_KEYS[action], action))
    return offered


def mode_of(visit: Visit) -> Json:
    modes: list[Json] = visit.rules["modes"]
    return next((mode for mode in modes if mode["name"] == visit.room.get("mode")), modes[0])


def name_of(person: Json, width: int = 20) -> Text:
    name = Text(person["label"])
    name.truncate(width, overflow="ellipsis")
    return name + Text(" bot" if person.get("bot") else "", FAINT)


def player_name(visit: Visit, seat: int, width: int = 20) -> Text:
    assert visit.tracker
    setup = visit.tracker.setup
    name = name_of(setup["players"][seat] | {"label": setup["labels"][seat]}, width)
    name.style = PLAYER_COLOURS[seat]
    return name + Text(" you" if seat == visit.seat else "", FAINT)


def seconds(visit: Visit, ticks: int) -> int:
    return math.ceil(ticks * int(visit.rules["tick_ms"]) / 1000)


def lines(*rows: Text | str) -> Text:
    return Text("\n").join(Text(row) if isinstance(row, str) else row for row in rows)


def scoreboard(visit: Visit, seen: Observation | None) -> Text:
    if not seen:
        room = f"  room {visit.room_name}" if visit.room_name else ""
        return Text.assemble((" PAC-MAN DUEL", f"bold {PLAYER_COLOURS[0]}"), (room, FAINT))
    width = 37 if len(seen.players) <= 2 else 18
    sides = [Text(" " * width) for _ in range(74 // width)]
    for seat, player in enumerate(seen.players):
        score = Text(f" {player.score:>4} ", f"bold reverse {PLAYER_COLOURS[seat]}")
        flags = [Text("IT", ALERT)] * player.it + [Text("BIG", ALERT)] * bool(player.power)
        parts, right = [score, *flags, player_name(visit, seat, width // 2)], 2 * seat >= len(sides)
        sides[seat] = Text(" ").join(parts[::-1] if right and width > 18 else parts)
        sides[seat].align("right" if right and width > 18 else "left", width)
    return Text.assemble(*sides[: len(sides) // 2], clock(visit, seen), *sides[len(sides) // 2 :])


def clock(visit: Visit, seen: Observation) -> Text:
    """Where there are lives, they and the level stand in its place."""
    if seen.lives is not None:
        return Text(f"L{seen.level} ♥{seen.lives}".center(6), "bold")
    left = seen.length - max(seen.tick, 0)
    minutes, rest = divmod(seconds(visit, left), 60)
    style = ALERT if left <= visit.rules["urgent_ticks"] else "bold"
    return Text(f"{minutes}:{rest:02}".center(6), style)


def lobby(visit: Visit) -> Text:
    if not visit.room:
        return Text()
    room, rows = visit.room, []
    for seat, visitor in enumerate(room["seats"]):
        who = visitor_name(visit, visitor) if visitor else Text("free", FAINT)
        rows.append(Text.assemble((f"Player {seat + 1}  ", PLAYER_COLOURS[seat]), who))
    others = [p["id"] for p in room["people"] if p["id"] not in room["seats"]][:PEOPLE_SHOWN]
    for visitor in others:
        role = "Queue" if visitor in room["queue"] else "Watching"
        rows.append(Text.assemble((f"{role:10}", FAINT), visitor_name(visit, visitor)))
    if more := room["crowd"] - len(others) - sum(map(bool, room["seats"])):
        rows.append(Text(f"{'':10}and {more} more", FAINT))
    mode = mode_of(visit)
    return lines(*rows, "", Text(mode["name"].title(), "bold"), mode["summary"], "", legend(visit))


def visitor_name(visit: Visit, visitor: int) -> Text:
    name = name_of(visit.person(visitor))
    return name + Text(" you" if visitor == visit.id else "", FAINT)


def legend(visit: Visit) -> Text:
    worth = {sprite: entry[0] for sprite, entry in mode_of(visit)["legend"].items()}
    return lines(
        Text.assemble(("· ", DOT_STYLE), f" dot {worth['dot']}"),
        Text.assemble(ITEMS[BONUS], f" bonus dot {worth['bonus']}"),
        Text.assemble(ITEMS[PELLET], " power"),
        Text.assemble(SCARED, f" eat it {worth['edible']}"),
        Text.assemble(
            hunter_cell(visit.rules["ghosts"][0]["colour"]), f" caught {worth['ghosts']}"
        ),
    )


def result(visit: Visit) -> Text:
    outcome = visit.room["result"]
    seats = range(len(outcome["scores"]))

    def table_row(label: str, cells: list[Text]) -> Text:
        for cell in cells:
            cell.align("right", 40 // max(len(seats), 2))
        return Text.assemble((f"{label:13}", FAINT), *cells)

    rows = [table_row("", [player_name(visit, seat, 14) for seat in seats])]
    paid = [kind for parts in outcome["breakdown"] for kind, (_, points) in parts.items() if points]
    for kind in dict.fromkeys([*SOURCES, *paid]):  # a mode may have awards of its own
        if any(kind in parts for parts in outcome["breakdown"]):
            counts = [parts.get(kind, (0, 0)) for parts in outcome["breakdown"]]
            cells = [Text.assemble((f"x{n}", FAINT), f"{points:>+5}") for n, points in counts]
            rows.append(table_row(SOURCES.get(kind, kind.capitalize()), cells))
    if len(seats) > 2:
        rows.append(table_row("Place", [Text(str(place)) for place in outcome["places"]]))
    rows.append(table_row("Score", [Text(str(score), "bold") for score in outcome["scores"]]))
    if outcome["kind"] != "solo":
        rows.append(table_row("Wins", [Text(str(wins)) for wins in outcome["tally"]]))
    if any(best is not None for best in outcome["bests"]):
        bests = [Text("" if best is None else str(best)) for best in outcome["bests"]]
        rows.append(table_row("Best", bests))
    colour = "" if outcome["winner"] is None else PLAYER_COLOURS[outcome["winner"]]
    headline = Text.assemble((outcome["headline"], f"bold {colour}"), f"  {outcome['ending']}")
    champion = outcome["champion"] and name_of(outcome["champion"])
    return lines(
        headline,
        champion + " is the champion!" if champion else "",
        *rows,
        Text(outcome["problem"], ALERT),
    )


def sidebar(visit: Visit, seen: Observation | None) -> Text:
    """`seen` only while the maze is showing."""
    keys = [(choice.key.upper(), choice.label) for choice in choices(visit)]
    keys += [("Arrows", "or WASD"), ("Space", "Stop")] if visit.playing else []
    keys += [("Enter", "Chat"), ("Ctrl+Q", "Quit")]
    rows = [Text.assemble((key, KEY), " ", label) for key, label in keys]
    if seen:
        rows += [Text(), legend(visit), Text()]
        rows += [compass(visit, seen)] if seen.mode == "cursed" else []
    return lines(*rows)


def compass(visit: Visit, seen: Observation) -> Text:
    """Each arm shows the key that goes that way: now, and under the curse to come."""

    def cross(title: str, curse: str, style: str) -> list[Text]:
        up, right, down, left = (ARROWS[DIRECTIONS[curse.index(way)]] for way in DIRECTIONS)
        rows = [title, up, f"{left} + {right}", down]
        return [Text(row.center(7), style) for row in rows]

    crosses = [cross("now", seen.curse, "bold" if seen.curse == DIRECTIONS else "bold #ff87ff")]
    if seen.omen:
        crosses.append(cross(f"in {seconds(visit, seen.omen[0])} s", seen.omen[1], ALERT))
    rows = [Text(" ").join(parts) for parts in zip(*crosses, strict=True)]
    return lines(Text("Key for each way", FAINT), *rows)


def status(visit: Visit, seen: Observation | None, chatting: bool) -> str:
    """One line on what is happening, and what happens next."""
    if not visit.room:
        return "The connection dropped. Coming back..." if visit.tracker else "Connecting..."
    if chatting and visit.playing:
        return "The chat has the keyboard. Enter sends; Esc goes back to steering."
    you = visit.room["you"]
    news = f"{you['notice']} {you['status']}".strip()
    return news or (status_in_play(visit, seen) if seen and visit.playing else "")


def status_in_play(visit: Visit, seen: Observation) -> str:
    me = seen.me
    if seen.tick < 0:
        row, column = divmod(me.tile, WIDTH)
        corner = f"{'top' if row == 1 else 'bottom'} {'left' if column == 1 else 'right'}"
        who = f"{('yellow', 'green', 'cyan', 'violet')[seen.seat]}, {corner}" + ", and IT" * me.it
        return f"Starting in {seconds(visit, -seen.tick)}. You are {who}."
    if me.out:
        return f"Caught! Back at your start in {seconds(visit, me.out)} s."
    if me.power or any(rival.power for rival in seen.rivals):
        return str(mode_of(visit)["hints"].get("big" if me.power else "hunted", ""))
    if me.it:
        return "You are IT, and cannot score. Touch your rival!"
    if seen.omen:
        return f"Your directions change in {seconds(visit, seen.omen[0])} s."
    if power := max(ghost.scared for ghost in seen.ghosts):
        return f"The white ghosts can be eaten for {seconds(visit, power)} s."
    return "Keep away from IT!" if any(player.it for player in seen.players) else ""


def chat_line(message: Json) -> Text:
    return Text.assemble((f"{message['label']}: ", "bold #d7afff"), message["text"])


def too_small(size: tuple[int, int], needed: tuple[int, int]) -> Text:
    return lines(
        Text("This window is too small.", ALERT),
        f"It is {size[0]} x {size[1]}; the game needs {needed[0]} x {needed[1]}.",
        "Enlarge it, or quit with Ctrl+Q.",
    )
