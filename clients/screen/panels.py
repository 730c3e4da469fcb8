"""What the terminal says in the lobby, beside the maze and under it."""

from collections import Counter
from typing import Final

from rich.text import Text

from clients.common.looks import COLOUR_NAMES, COLOURS, TEAMS
from clients.live.visit import Visit, is_ready
from clients.observation import BONUS, DIRECTIONS, HEIGHT, PELLET, WIDTH, Json, Observation
from clients.screen.drawing import DOT_STYLE, ITEMS, OWN_MARK, SCARED, hunter_cell
from clients.screen.keys import choices
from clients.screen.labels import ALERT, FAINT, cut, lines, name_of, team_name

KEY: Final = "bold #00d7ff"
ARROWS: Final = dict(zip(DIRECTIONS, "↑→↓←", strict=True))
READY: Final = "bold #7dffb0"
NAMES_WIDTH: Final = 32  # for those who sit out or watch, on one line
SETTINGS: Final = {"relaxed": "Relaxed", "shuffle": "Shuffle"}


def lobby(visit: Visit) -> Text:
    if not visit.room:
        return Text()
    room, mode = visit.room, visit.mode_named(visit.room["mode"])
    settings = [words for key, words in SETTINGS.items() if room.get(key)]
    if room["teams"] and visit.has_room_for_teams:
        settings.append("Teams")
    title = Text.assemble((mode["name"].title(), "bold"), ("  " + ", ".join(settings), FAINT))
    worths, gap = legend(visit, mode), Text("  ")
    about = [title, mode["summary"], "", gap.join(worths[:3]), gap.join(worths[3:])]
    return lines(*seat_rows(visit), *unseated_rows(visit), head_starts(room), *about)


def head_starts(room: Json) -> Text:
    """For the next round, by team or else by seat."""
    if not room.get("head_start") or (points := room.get("head_starts")) is None:
        return Text()
    players = [*(each for each in room["people"] if each["id"] in room["seats"]), *room["cpus"]]
    sides = Counter[str]()
    for seat, (player, given) in enumerate(zip(players, points, strict=False), 1):
        sides[f"P{seat}" if player["team"] is None else TEAMS[player["team"]].name] += given
    words = " ".join(f"{side} +{given}" for side, given in sides.items() if given)
    none = "nobody needs one" if points else "after the first round"
    return Text(f"Head start: {words or none}", FAINT)


def seat_rows(visit: Visit) -> list[Text]:
    rows = [
        player_row(person, person["id"] == visit.id, is_ready(person))
        for person in visit.next_players
    ]
    rows += map(player_row, visit.room["cpus"])
    rows += [Text("free", FAINT)] * visit.free_seats
    return [Text.assemble((f"Player {seat}  ", FAINT), row) for seat, row in enumerate(rows, 1)]


def player_row(player: Json, is_own: bool = False, ready: bool = False) -> Text:
    name = cut(name_of(player, is_own, COLOURS[player["look"]]), 27, pad=True)
    team = Text() if player["team"] is None else team_name(player["team"])
    return Text.assemble(name, ("Ready  " if ready else " " * 7, READY), team)


def unseated_rows(visit: Visit) -> list[Text]:
    room = visit.room
    unseated = [person for person in room["people"] if person["id"] not in room["seats"]]
    queueing = [person for person in unseated if person["id"] in room["queue"]]
    watching = [person for person in unseated if person not in queueing]
    watchers = room["crowd"] - len(room["queue"]) - len(visit.next_players)
    roles = [("Waiting", queueing, len(room["queue"])), ("Watching", watching, watchers)]
    return [
        Text.assemble((f"{role:10}", FAINT), some_names(visit, people, count))
        for role, people, count in roles
        if count
    ]


def some_names(visit: Visit, people: list[Json], count: int) -> Text:
    """As many as fit. `count` includes those whom a large room does not list."""
    names = [name_of(person, person["id"] == visit.id) for person in people]
    while (shown := Text(", ").join(names)).cell_len > NAMES_WIDTH:
        names.pop()
    if more := count - len(names):
        shown.append(f" and {more} more" if names else str(more), FAINT)
    return shown


def legend(visit: Visit, mode: Json) -> list[Text]:
    worth = {sprite: entry[0] for sprite, entry in mode["legend"].items()}
    ghost = hunter_cell(visit.rules["ghosts"][0]["colour"])
    return [
        Text.assemble(("· ", DOT_STYLE), f" dot {worth['dot']}"),
        Text.assemble(ITEMS[BONUS], f" bonus dot {worth['bonus']}"),
        Text.assemble(ITEMS[PELLET], " power"),
        Text.assemble(SCARED, f" eat it {worth['edible']}"),
        Text.assemble(ghost, f" caught {worth['ghosts']}"),
    ]


def sidebar(visit: Visit, seen: Observation | None) -> Text:
    """`seen` only while the maze is showing."""
    keys = [(choice.key.upper(), choice.label) for choice in choices(visit)]
    if visit.playing:
        keys += [("Arrows", "or WASD"), ("Space", "Stop")]
    keys += [("Enter", "Chat"), ("Ctrl+Q", "Quit")]
    rows = [Text.assemble((key, KEY), " ", label) for key, label in keys]
    if seen:
        rows.append(Text())
        if seen.mode == "cursed":
            rows.append(compass(seen))
        rows += legend(visit, visit.mode_named(seen.mode))
    return lines(*rows)


def compass(seen: Observation) -> Text:
    """Each arm shows the key that goes that way: now, and under the curse to come."""

    def cross(title: str, curse: str, style: str) -> list[Text]:
        up, right, down, left = (ARROWS[DIRECTIONS[curse.index(way)]] for way in DIRECTIONS)
        rows = [title, up, f"{left} + {right}", down]
        return [Text(row.center(7), style) for row in rows]

    crosses = [cross("now", seen.curse, "bold" if seen.curse == DIRECTIONS else "bold #ff87ff")]
    if seen.omen:
        crosses.append(cross(f"in {seen.seconds(seen.omen[0])} s", seen.omen[1], ALERT))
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
    me, hints = seen.me, visit.mode_named(seen.mode)["hints"]
    if seen.tick < 0:
        return f"Starting in {seen.seconds(-seen.tick)}. You are {introduction(visit, seen)}."
    if me.out:
        return f"Caught! Back at your start in {seen.seconds(me.out)} s."
    if me.power or any(rival.power for rival in seen.rivals):
        return str(hints.get("big" if me.power else "hunted", ""))
    if me.it:
        return str(hints.get("it", ""))
    if seen.omen:
        return f"Your directions change in {seen.seconds(seen.omen[0])} s."
    if power := max(ghost.scared for ghost in seen.ghosts):
        return f"The {SCARED[0]} ghosts can be eaten for {seen.seconds(power)} s."
    return str(hints.get("chased", "")) if any(player.it for player in seen.players) else ""


def introduction(visit: Visit, seen: Observation) -> str:
    """What the player needs in order to find themselves."""
    row, column = divmod(seen.me.tile, WIDTH)
    place = (
        f"{'top' if row < HEIGHT // 2 else 'bottom'} {'left' if column < WIDTH // 2 else 'right'}"
    )
    if 1 < row < HEIGHT - 2:
        place += " of the house"
    parts = [f"the {COLOUR_NAMES[visit.looks[seen.seat]]} {OWN_MARK}", place]
    if seen.teams:
        team = TEAMS[seen.teams[seen.seat]]
        parts.append(f"in the {team.name} {team.shape}")
    if seen.me.it:
        parts.append("and IT")
    return ", ".join(parts)


def chat_line(message: Json) -> Text:
    return Text.assemble((f"{message['label']}: ", "bold #d7afff"), message["text"])


def too_small(size: tuple[int, int], needed: tuple[int, int]) -> Text:
    return lines(
        Text("This window is too small.", ALERT),
        f"It is {size[0]} x {size[1]}; the game needs {needed[0]} x {needed[1]}.",
        "Enlarge it, or quit with Ctrl+Q.",
    )
