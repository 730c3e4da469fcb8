"""Compares what a page drew with what the server did. docs/netcode.md defines the figures."""

import math
from bisect import bisect_left
from itertools import pairwise
from statistics import fmean, quantiles

from game import NEIGHBOURS, OFFSETS, WIDTH, Rules

VISIBLE_TILES = 0.1  # a smaller error than this is no correction
RESTART_TILES = 2  # how near to its new place a sprite is first drawn after a restart
LATEST_NEWS_TICKS = 20  # the longest that a page may take to show something, stalls included
# A tag needs the next tile. A bite needs the same one, or that two swap tiles and meet halfway.
REACH_TILES = {"tag": 1, "bitten": 0.5}
SAME_TOUCH_TICKS = 5
TURN_BANDS = ((0, 0.25), (0.25, 0.5), (0.5, 1), (1, 1.5), (1.5, 2.5), (2.5, 3.5), (3.5, 6))


def distance(one, other):
    across = abs(one[0] - other[0]) % WIDTH
    return math.hypot(min(across, WIDTH - across), one[1] - other[1])


def point(pose):
    return pose["x"], pose["y"]


def tile_point(tile):
    return tile % WIDTH, tile // WIDTH


def restarts_in(tiles):
    """When and where the server itself moved a sprite in one leap, given its tile by tick."""
    path = [(tick, tile_point(tile)) for tick, tile in tiles.items()]
    return [(tick, now) for (_, was), (tick, now) in pairwise(path) if distance(was, now) > 1]


def events_of(frames):
    """Each with its frame's time of arrival, and the frame."""
    for arrival, frame in frames:
        for event in frame[4].get("events", []) if frame[4:] else []:
            yield event, arrival, frame


class Truth:
    """One seat's round, as the server played it."""

    def __init__(self, frames, seat):
        self.tiles = {frame[0]: frame[1][2 * seat] for _, frame in frames}
        self.restarts = restarts_in(self.tiles)
        self.catches, self.bites = (
            [(at, frame) for event, at, frame in events_of(frames) if event[:2] == [kind, seat]]
            for kind in ("caught", "bitten")
        )

    def step(self, tick):
        """The way that the player moved in this tick, if it did."""
        ways = NEIGHBOURS[self.tiles.get(tick - 1, 0)].items()
        return next((way for way, tile in ways if tile == self.tiles.get(tick)), None)

    def position(self, moment):
        tick = math.floor(moment)
        (y, x), (dx, dy) = divmod(self.tiles[tick], WIDTH), OFFSETS.get(self.step(tick + 1), (0, 0))
        return x + dx * (moment - tick), y + dy * (moment - tick)

    def in_play(self, ticks):
        losses = [frame[0] for _, frame in self.catches + self.bites]
        out = any(lost - 1 <= tick <= lost + Rules.out_ticks for lost in losses for tick in ticks)
        return ticks[-1] in self.tiles and not out


def judge_keys(log, truth, samples):
    for key in log["keys"]:
        frame = log["frames"][key["frame"]]
        now, pose = math.floor(frame["time"]), frame["me"]
        soon, sideways = range(now, now + 5), (key["way"] in "UD") != (pose["way"] in "UD")
        if key["purpose"] == "dodge" and pose["moving"]:
            samples["dodges"].append(not any(lost[0] in soon for _, lost in truth.catches))
        if not (pose["moving"] and truth.in_play(soon)):
            continue
        if key["purpose"] == "turn" and sideways and key["through"]:
            approach = range(now, soon.stop + math.floor(key["distance"]))
            if truth.in_play(approach):
                made = [(truth.tiles[tick - 1], truth.step(tick)) for tick in approach]
                samples["turns"].append((key["distance"], (key["tile"], key["way"]) in made))
        elif key["purpose"] == "reverse":
            later = log["frames"][key["frame"] + 1 : key["frame"] + 10]
            shown = [f["at"] for f in later if f["me"]["moving"] and f["me"]["way"] == key["way"]]
            samples["key_ms"] += [at - key["at"] for at in shown[:1]]
            samples["undrawn"].append(not shown)


def frame_seen(log, arrival, tick):
    """The last drawn when the server did it, or the first of that tick if the page was sooner."""
    drawn = [frame for frame in log["frames"] if frame["at"] <= arrival]
    return next((frame for frame in drawn if frame["time"] >= tick), drawn[-1])


def judge_losses(log, truth, samples):
    for arrival, (tick, _, ghosts, *_) in truth.catches:
        frame = frame_seen(log, arrival, tick)
        for index, pose in enumerate(frame["ghosts"]):
            origin, tenths, route = ghosts[3 * index : 3 * index + 3]
            if (NEIGHBOURS[origin][route[0]] if tenths >= 5 else origin) == truth.tiles[tick]:
                samples["catches"].append(distance(point(pose), point(frame["me"])) <= 1)
                break
    real = {frame[0] + Rules.out_ticks for _, frame in truth.catches + truth.bites}
    stops = [frame for frame in log["frames"] if frame["stopped"]]
    shown = {frame["stopped"] for frame in stops if frame["me"]["outFor"] is not None}
    samples["false_catches"] += [until not in real for until in shown]
    samples["false_stops"] += [until not in real for until in {frame["stopped"] for frame in stops}]


def looks_like_a_touch(frame):
    """Whether one of two players is drawn within the rule's reach of the other, and may touch."""
    for seat, (hunter, prey) in enumerate([frame["players"], frame["players"][::-1]]):
        tags = frame.get("it") == seat and not hunter["frozen"]
        bites = hunter["bigFor"] > 0 >= prey["bigFor"]
        able = hunter["outFor"] is None and prey["outFor"] is None and not prey["safe"]
        if able and (tags or bites):
            return distance(point(hunter), point(prey)) <= REACH_TILES["tag" if tags else "bitten"]
    return False


def judge_touches(log, frames, samples):
    """Of a duel: each tag or bite as this page showed it, and each that it showed in vain."""
    made = [(event[0], at, frame[0]) for event, at, frame in events_of(frames)]
    made = [each for each in made if each[0] in REACH_TILES]
    for kind, arrival, tick in made:
        gap = distance(*map(point, frame_seen(log, arrival, tick)["players"]))
        samples["touches"].append(gap <= REACH_TILES[kind] + 1)
    shown = -math.inf
    for frame in filter(looks_like_a_touch, log["frames"]):
        if frame["time"] - shown > SAME_TOUCH_TICKS:
            is_real = any(abs(tick - frame["time"]) <= SAME_TOUCH_TICKS for *_, tick in made)
            samples["phantom touches"].append(not is_real)
        shown = frame["time"]


def judge_corrections(log, truth, samples):
    wrong = {
        math.floor(frame["time"]) + 1
        for frame in log["frames"]
        if distance(point(frame["me"]), truth.position(frame["time"])) > VISIBLE_TILES
    }
    moving = {tick for tick in truth.tiles if truth.step(tick)}
    samples["ticks"] += [tick in wrong for tick in moving | wrong]


def jumps_of(log, kind, index, restarts):
    """Between each two frames, the tiles that one sprite moved beyond what is possible.

    A move of any size counts, unless it shows a restart that the server made about then.
    """
    for before, frame in pairwise(log["frames"]):
        was, now = point(before[kind][index]), point(frame[kind][index])
        excess = max(0, distance(was, now) - (frame["at"] - before["at"]) / log["tickMs"])
        shows_restart = any(
            -1 <= frame["time"] - tick <= LATEST_NEWS_TICKS
            and distance(now, place) <= RESTART_TILES
            for tick, place in restarts
        )
        if not shows_restart:
            yield excess


def judge_ghosts(log, frames, samples):
    for index in range(len(log["frames"][0]["ghosts"])):
        restarts = restarts_in({frame[0]: frame[2][3 * index] for _, frame in frames})
        samples["ghost jumps"] += jumps_of(log, "ghosts", index, restarts)


def judge_rival(log, seat, truth, samples):
    samples["rival jumps"] += jumps_of(log, "players", seat, truth.restarts)
    for frame in log["frames"]:
        if (pose := frame["players"][seat])["moving"]:
            samples["rival lag"].append(distance(point(pose), truth.position(frame["time"])))


def judge_dots(log, frames, truth, samples):
    """Of the dots still drawn as the player came to them, which had a rival already eaten?"""
    times, eaten_at = [frame["time"] for frame in log["frames"]], {}
    for _, (tick, _, _, eaten, *_) in frames:
        eaten_at |= dict.fromkeys(eaten, tick)
        tile = truth.tiles[tick]
        # A page takes a dot away once its player is halfway there.
        drawn = log["frames"][max(0, bisect_left(times, tick - 0.5) - 1)]
        age = tick - eaten_at.get(tile, -math.inf)
        if truth.step(tick) and tile in drawn["dots"] and age <= LATEST_NEWS_TICKS:
            samples["gone dots"].append(age > 0)
            samples["known gone dots"].append(age > 0 and eaten_at[tile] <= drawn["heard"])


def judge(log, frames, samples):
    """Adds one page's round to `samples`."""
    truth = Truth(frames, log["seat"])
    rivals = [seat for seat in range(len(log["frames"][0]["players"])) if seat != log["seat"]]
    judge_keys(log, truth, samples)
    judge_losses(log, truth, samples)
    if len(rivals) == 1:
        judge_touches(log, frames, samples)
    judge_corrections(log, truth, samples)
    judge_ghosts(log, frames, samples)
    judge_dots(log, frames, truth, samples)
    for seat in rivals:
        judge_rival(log, seat, Truth(frames, seat), samples)


def must_key_tiles(turns):
    """The distance that best parts the turns missed, keyed nearer, from those taken."""

    def exceptions(limit):
        return sum(made != (keyed_at >= limit) for keyed_at, made in turns)

    limits = [0, *sorted(keyed_at for keyed_at, made in turns if made)]
    return round(min(limits, key=exceptions), 1) if limits[1:] else None


def figures(samples):
    def share(values, digits=3):
        return round(fmean(values), digits) if values else None

    def taken(nearest, furthest):
        return [made for keyed_at, made in samples["turns"] if nearest <= keyed_at < furthest]

    def worst_in_1000(name):
        return round(quantiles(samples[name], n=1000, method="inclusive")[-1], 2)

    return {
        "must_key_tiles": must_key_tiles(samples["turns"]),
        **{f"turns {near}-{far}": share(taken(near, far)) for near, far in TURN_BANDS},
        "near_turns": share(taken(0, 0.5)),
        "turns_taken": share(taken(0.5, 1.5)),
        "dodges": share(samples["dodges"]),
        "key_ms": round(fmean(samples["key_ms"])) if samples["key_ms"] else None,
        "undrawn_reversals": share(samples["undrawn"]),
        "corrections": share(samples["ticks"], 4),
        "fair_deaths": share(samples["catches"]),
        "fair_touches": share(samples["touches"]),
        "phantom_touches": share(samples["phantom touches"]),
        "false_catches": share(samples["false_catches"]),
        "false_stops": share(samples["false_stops"]),
        "gone_dots": share(samples["gone dots"], 4),
        "known_gone_dots": share(samples["known gone dots"], 4),
        "ghost_jump": worst_in_1000("ghost jumps"),
        "rival_jump": worst_in_1000("rival jumps"),
        "largest_jump": round(max(samples["ghost jumps"] + samples["rival jumps"]), 1),
        "rival_lag": share(samples["rival lag"], 2),
        "n turns": len(samples["turns"]),
        "n near turns": len(taken(0, 0.5)),
        **{f"n {name}": len(samples[name]) for name in ("dodges", "catches")},
        "n touches": len(samples["touches"]) // 2,  # each is judged on two screens
        "n stops": len(samples["false_stops"]),
        "n dots": len(samples["gone dots"]),
    }
