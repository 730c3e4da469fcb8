"""Compares what a page drew with what the server did. docs/netcode.md defines the figures."""

import math
from collections import Counter
from itertools import pairwise
from statistics import fmean, quantiles

from game import NEIGHBOURS, OFFSETS, WIDTH, Rules

VISIBLE_TILES = 0.1  # a smaller error than this is no correction
JUMP_TILES = 4  # anything further is a restart, which is meant to be seen as one
TURN_BANDS = ((0, 0.25), (0.25, 0.5), (0.5, 1), (1, 1.5))


def distance(one, other):
    across = abs(one[0] - other[0]) % WIDTH
    return math.hypot(min(across, WIDTH - across), one[1] - other[1])


def point(pose):
    return pose["x"], pose["y"]


def events_of(frames):
    """Each with its frame's time of arrival, and the frame."""
    for arrival, frame in frames:
        for event in frame[4].get("events", []) if frame[4:] else []:
            yield event, arrival, frame


class Truth:
    """One seat's round, as the server played it."""

    def __init__(self, frames, seat):
        self.tiles = {frame[0]: frame[1][2 * seat] for _, frame in frames}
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
            made = [(truth.tiles[tick - 1], truth.step(tick)) for tick in soon]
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
    for arrival, (tick, *_) in truth.bites:
        frame = frame_seen(log, arrival, tick)
        samples["bites"].append(distance(point(frame["rival"]), point(frame["me"])) <= 2)
    real = {frame[0] + Rules.out_ticks for _, frame in truth.catches + truth.bites}
    stops = [frame for frame in log["frames"] if frame["stopped"]]
    shown = {frame["stopped"] for frame in stops if frame["me"]["outFor"] is not None}
    samples["false_catches"] += [until not in real for until in shown]
    samples["false_stops"] += [until not in real for until in {frame["stopped"] for frame in stops}]


def judge_motion(log, truth, rivals_truth, samples):
    frames = log["frames"]
    wrong = {
        math.floor(frame["time"]) + 1
        for frame in frames
        if distance(point(frame["me"]), truth.position(frame["time"])) > VISIBLE_TILES
    }
    moving = {tick for tick in truth.tiles if truth.step(tick)}
    samples["ticks"] += [tick in wrong for tick in moving | wrong]
    for before, frame in pairwise(frames):
        pace = (frame["at"] - before["at"]) / 100  # the furthest that anything can really move
        pairs = {"ghost": zip(before["ghosts"], frame["ghosts"], strict=True)}
        pairs["rival"] = [(before["rival"], frame["rival"])]
        for name, poses in pairs.items():
            moves = [distance(point(was), point(now)) for was, now in poses]
            samples[f"{name} jumps"] += [max(0, move - pace) for move in moves if move < JUMP_TILES]
        if frame["rival"]["moving"]:
            truly = rivals_truth.position(frame["time"])
            samples["rival lag"].append(distance(point(frame["rival"]), truly))


def judge(log, frames, seat, samples):
    """Adds one page's round to `samples`."""
    truth = Truth(frames, seat)
    judge_keys(log, truth, samples)
    judge_losses(log, truth, samples)
    judge_motion(log, truth, Truth(frames, 1 - seat), samples)
    awarded = Counter(tuple(event) for event, *_ in events_of(frames))
    samples["false_points"] += list((Counter(map(tuple, log["popUps"])) - awarded).elements())
    samples["pop-ups"] += log["popUps"]


def figures(samples):
    def share(values, digits=3):
        return round(fmean(values), digits) if values else None

    def taken(nearest, furthest):
        return [made for keyed_at, made in samples["turns"] if nearest <= keyed_at < furthest]

    def worst_in_1000(name):
        return round(quantiles(samples[name], n=1000)[-1], 2)

    return {
        **{f"turns {near}-{far}": share(taken(near, far)) for near, far in TURN_BANDS},
        "near_turns": share(taken(0, 0.5)),
        "turns_taken": share(taken(0.5, 1.5)),
        "dodges": share(samples["dodges"]),
        "key_ms": round(fmean(samples["key_ms"])),
        "undrawn_reversals": share(samples["undrawn"]),
        "corrections": share(samples["ticks"], 4),
        "fair_deaths": share(samples["catches"]),
        "fair_bites": share(samples["bites"]),
        "false_catches": share(samples["false_catches"]),
        "false_stops": share(samples["false_stops"]),
        "false_points": len(samples["false_points"]),
        "ghost_jump": worst_in_1000("ghost jumps"),
        "rival_jump": worst_in_1000("rival jumps"),
        "rival_lag": share(samples["rival lag"], 2),
        "n turns": len(taken(0, 1.5)),
        "n near turns": len(taken(0, 0.5)),
        **{f"n {name}": len(samples[name]) for name in ("dodges", "catches", "bites", "pop-ups")},
    }
