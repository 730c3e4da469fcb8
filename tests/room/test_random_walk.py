"""Whatever up to eight visitors do, in whatever order, the room stays fair."""

import random
from dataclasses import replace

import pytest

from game import AWAY, BUSY, COMMANDS, NEW, READY, SKILLS, Forfeit, Refusal, Signal
from rooms import Driver

NOT_ACTIONS = {"input", "pong", "ready", "profile", "chat", "rooms", "records", "bye"}
ACTIONS = sorted(COMMANDS.keys() - NOT_ACTIONS - {"companion", "part"})
LENGTH = 40


class Walk(Driver):
    """Checks the room after every single command and tick."""

    def __init__(self, seed):
        super().__init__(LENGTH, ranked_ticks=LENGTH)
        self.room.rules = replace(self.room.rules, longest_ticks=LENGTH)
        self.rng, self.plays = random.Random(seed), []

    def place_of(self, visitor):
        return (
            "seat"
            if visitor in self.roster.seats
            else "queue"
            if visitor in self.roster.queue
            else None
        )

    def views(self):
        return [self.view, *map(self.you, self.roster.present())]

    def checked(self, step, actor=None):
        places = {visitor: self.place_of(visitor) for visitor in self.roster.visitors}
        for visitor in places:
            visitor.notice = ""
        queue, views, saves = list(self.roster.queue), self.views(), len(self.saves)
        effects = self.apply(step())
        assert Signal.CHANGED in effects or Signal.START in effects or views == self.views()
        for visitor in set(places) & set(self.roster.visitors) - set(actor.party if actor else []):
            told = visitor.notice
            assert self.place_of(visitor) == places[visitor] or told, "no reason given"
        self.check_queue(queue)
        for play, outcome in self.saves[saves:]:
            winners = play.players[outcome.winner :][:1] if outcome.winner is not None else []
            assert not any(winner.absence for winner in winners), "an absent winner"
        if (play := self.room.play) and play not in self.plays:
            self.plays.append(play)

    def check_queue(self, before):
        seated, queue, play = self.roster.seated(), self.roster.queue, self.room.play
        assert len({*seated, *queue}) == len(seated) + len(queue)
        assert set(self.room.playing()) <= set(seated) <= set(self.roster.visitors)
        assert all(self.roster.seats) or not queue
        assert self.roster.leader in self.roster.visitors or not self.roster.present()
        just_played = play.players if play else []  # who stand behind those who have not
        stayed = [visitor for visitor in before if visitor in queue and visitor not in just_played]
        assert stayed == [visitor for visitor in queue if visitor in stayed], "reordered"
        for index, visitor in enumerate(before):
            passed = [ahead for ahead in before[:index] if ahead in queue]
            assert visitor not in seated or set(passed) <= set(just_played), "jumped the queue"

    def try_an_action(self, visitor):
        offered = self.room.actions(visitor)
        action = self.rng.choice(offered if self.rng.random() < 0.6 else ACTIONS)
        others = [other.id for other in self.roster.visitors if other not in visitor.party]
        fewest = len(self.roster.seats) if self.phase in ("countdown", "playing") else 2
        values = {
            "mode": self.room.modes(),
            "cpu": SKILLS,
            "seats": range(fewest, 5),
            "series": [0, 1, 3],
        }
        values |= {"length": [LENGTH // 10], "lock": [False], "leader": others, "remove": others}
        if not (choices := list(values.get(action, [None]))):
            return None
        value = self.rng.choice(choices)
        if action in offered:
            return self.checked(lambda: self.room.act(visitor, action, value), visitor)
        before = self.view
        try:
            assert self.room.act(visitor, action, value) == []
        except Refusal as refusal:
            assert refusal.code == "not-now"
        assert self.view == before
        return None

    def change_companions(self, page):
        if page.companions:
            self.checked(lambda: self.room.dismiss(page.companions[0], Forfeit("left", True)), page)
        else:
            self.checked(lambda: self.room.connect(self.roster.add_companion(page, "", "")), page)

    def step(self):
        rng, pages = self.rng, [visitor for visitor in self.roster.visitors if not visitor.owner]
        here, away = ([page for page in pages if bool(page.absence) == gone] for gone in (0, 1))
        if len(here) < rng.choice([1, 1, 1, 2, 2, 3, 8]) and (away or len(here) < 8):
            fresh = not away or (len(self.roster.visitors) < 8 and rng.random() < 0.3)
            visitor = self.enter(watch=True) if fresh else rng.choice(away)
            self.checked(lambda: self.room.connect(visitor), visitor)
        elif (luck := rng.random()) < 0.1:
            self.checked(lambda: self.room.disconnect(rng.choice(here), rng.random() < 0.5))
        elif luck < 0.13:
            self.change_companions(rng.choice(here))
        elif luck < 0.3:
            self.room.note_attention(rng.choice(here), rng.choice([READY, READY, NEW, BUSY, AWAY]))
        elif luck < 0.4:
            self.room.steer(rng.choice(here), "R")
        else:
            self.try_an_action(rng.choice(here))
        for _ in range(rng.choice([0, 0, 1, 12, 40, 80])):
            self.checked(self.room.tick)


@pytest.mark.parametrize("seed", range(16))
def test_any_order_of_events_keeps_the_room_fair(seed):
    walk = Walk(seed)
    for _ in range(300):
        walk.step()
    walk.apply(walk.room.stop())
    saved = [save.play for save in walk.saves]
    for play in walk.plays:
        untouched = play.kind == "solo" and not play.steered
        assert saved.count(play) == (play.clock > 0) or untouched, "a round has no result"
    assert len(saved) > 3


@pytest.mark.parametrize("seed", range(40))
def test_no_room_is_stuck_and_nobody_is_starved(seed):
    """However it was left, and though nobody else ever does a thing, a newcomer gets to play."""
    walk = Walk(seed)
    for _ in range(40):
        walk.step()
    newcomer = walk.enter()
    turns = len(walk.roster.queue) + 2
    for _ in range(turns * 450 + 2400):
        if newcomer in walk.room.playing():
            return
        for action, value in {"cpu": "easy", "solo": None}.items():
            if action in walk.room.actions(newcomer):
                walk.act(newcomer, action, value)
        walk.tick(active=[newcomer])
    raise AssertionError(f"stuck in {walk.phase}, with {walk.lineup}")
