"""The terminal's result: who won, and where the points came from."""

from collections.abc import Iterator, Sequence
from typing import Final

from rich.text import Text

from clients.common.console import listed
from clients.common.sides import sides_of
from clients.live.visit import Visit
from clients.observation import Json
from clients.screen.labels import (
    ALERT,
    FAINT,
    badge,
    colour_of,
    cut,
    lines,
    own_score_text,
    player_name,
    score_text,
    team_name,
)

WIDTH: Final = 54
SOURCES: Final = {
    "dot": "Dots",
    "bonus": "Bonus dots",
    "ghost": "Ghosts eaten",
    "caught": "Caught",
    "head-start": "Head start",
}
# A crowd's table has room for fewer. Whatever else a mode awards comes under "Other".
GROUPED_SOURCES: Final = {"Dots": ("dot", "bonus"), "Ghosts": ("ghost",), "Caught": ("caught",)}


def result(visit: Visit) -> Text:
    outcome = visit.room["result"]
    table = crowd_table if len(outcome["scores"]) > 2 else duel_table
    sentences = [outcome.get("remark"), ending(visit, outcome), champions(visit, outcome)]
    news = " ".join(filter(None, sentences))
    problem = Text(outcome["problem"], ALERT)
    return lines(headline(visit, outcome), news, *table(visit, outcome), problem)


def headline(visit: Visit, outcome: Json) -> Text:
    """The server's is the same for everyone, so it says YOUR SCORE to those who only watched."""
    words, winners = outcome["headline"], outcome["winners"]
    if visit.seat is None:
        words = words.removeprefix("YOUR ")
    if not winners:
        return Text(words, "bold")
    if visit.seat in winners:
        verdict = "Your team wins!" if visit.setup["teams"] else "You win!"
    else:
        verdict = "" if visit.setup["teams"] else visit.setup["labels"][winners[0]]
    colour = "" if visit.setup["teams"] else colour_of(visit, winners[0])
    return Text.assemble((words, f"bold {colour}"), f"  {verdict}")


def ending(visit: Visit, outcome: Json) -> str:
    """Whoever was alone in leaving is not told of it in the third person."""
    if outcome["forfeited"] == [visit.seat] and (deeds := outcome.get("forfeit_words")):
        return f"You {deeds[0]}."
    return str(outcome["ending"])


def champions(visit: Visit, outcome: Json) -> str:
    if not outcome["champion"]:
        return ""
    everyone = outcome["champion"]["champions"]
    names = [each["label"] for each in everyone if each["id"] != visit.id]
    if len(names) < len(everyone):
        names.insert(0, "You")
    elif len(names) == 1:
        return f"{names[0]} is the champion!"
    return f"{listed(names)} are the {'champions' if len(names) > 1 else 'champion'}!"


def duel_table(visit: Visit, outcome: Json) -> Iterator[Text]:
    """A column for each player."""

    def row(label: str, cells: list[Text]) -> Text:
        for cell in cells:
            cell.align("right", 20)
        return Text.assemble((f"{label:13}", FAINT), *cells)

    breakdown = outcome["breakdown"]
    yield row("", [player_name(visit, seat, 19) for seat in range(len(breakdown))])
    for kind in dict.fromkeys([*SOURCES, *paid_kinds(outcome)]):
        if any(kind in parts for parts in breakdown):
            counts = [parts.get(kind, (0, 0)) for parts in breakdown]
            cells = [Text.assemble((f"x{n}", FAINT), f"{points:>+5}") for n, points in counts]
            yield row(SOURCES.get(kind, kind.capitalize()), cells)
    yield row("Score", [Text(score, "bold") for score in own_scores(visit, outcome)])
    if is_in_standings(visit, outcome):
        yield row("Wins", [Text(str(wins)) for wins in outcome["tally"]])
    if any(best is not None for best in outcome["bests"]):
        yield row("Best", [Text("" if best is None else str(best)) for best in outcome["bests"]])


def own_scores(visit: Visit, outcome: Json) -> list[str]:
    scores = outcome["scores"]
    return [own_score_text(visit, scores, seat) for seat in range(len(scores))]


def is_in_standings(visit: Visit, outcome: Json) -> bool:
    """Beside any other round, wins from earlier ones would read as if it had been counted."""
    if outcome["kind"] == "cpu":
        return bool(outcome["series"] or visit.setup["teams"])
    return outcome["kind"] == "duel" and not visit.mode_named(visit.setup["mode"])["together"]


def paid_kinds(outcome: Json) -> list[str]:
    """A mode may have awards of its own."""
    return [kind for parts in outcome["breakdown"] for kind, (_, points) in parts.items() if points]


def crowd_table(visit: Visit, outcome: Json) -> Iterator[Text]:
    """A row for each player, best first, and under their team if they have one."""
    score = "Score".rjust(len("1000+100") if visit.setup.get("head_starts") else 0)
    columns: dict[str, Sequence[object]] = {
        **crowd_columns(outcome),
        score: own_scores(visit, outcome),
    }
    if is_in_standings(visit, outcome):
        columns["Wins"] = outcome["tally"]
    teams, scores, places = visit.setup["teams"] or (), outcome["scores"], outcome["places"]
    name_width = WIDTH - sum(len(heading) + 1 for heading in columns)

    def row(name: Text, cells: Sequence[object], style: str = "") -> Text:
        figures = (f" {cell:>{len(top)}}" for top, cell in zip(columns, cells, strict=True))
        return Text.assemble(cut(name, name_width, pad=True), ("".join(figures), style))

    yield row(Text(), list(columns), FAINT)
    for side in sorted(sides_of(teams, len(scores)), key=lambda s: min(places[n] for n in s)):
        if teams:
            total = score_text(visit, scores, side)
            only_total = [total if heading == score else "" for heading in columns]
            yield row(team_name(teams[side[0]]), only_total, "bold")
        for seat in sorted(side, key=lambda member: -scores[member]):
            place = "  " if teams else f"{places[seat]}."
            name = player_name(visit, seat, name_width - len("1. @ "))
            cells = [figures[seat] for figures in columns.values()]
            yield row(Text.assemble((place, FAINT), " ", badge(visit, seat), " ", name), cells)
    bests = dict(enumerate(outcome["bests"]))
    if visit.seat is not None and bests.get(visit.seat) is not None:
        yield Text.assemble(("Your best ", FAINT), str(bests[visit.seat]))


def crowd_columns(outcome: Json) -> dict[str, list[int]]:
    """Each one's figures, by seat. A heading is as wide as its column."""
    sources = dict(GROUPED_SOURCES)
    if others := tuple(set(paid_kinds(outcome)).difference(["head-start"], *sources.values())):
        sources["Other"] = others
    return {
        heading: [
            sum(parts.get(kind, (0, 0))[1] for kind in kinds) for parts in outcome["breakdown"]
        ]
        for heading, kinds in sources.items()
    }
