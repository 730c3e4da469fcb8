"""Whatever people, programs and big screens do, in whatever order, the room stays fair and true."""

import random
import re
from collections import Counter

import pytest

import game
from game import ACTIONS, AWAY, BUSY, NEW, READY, Claim, Command, Hello, Refusal, Role, Signal
from rooms import Driver, key_of

LENGTH = 40
BROWSERS = [key_of(name) for name in "UVWXYZ"]
NAMES = ["", "Sam", "sam", "Ann", "Bo"]


class Walk(Driver):
    """Checks the room after every single command and tick."""

    def __init__(self, seed):
        super().__init__(LENGTH, ranked_ticks=LENGTH, counted_ticks=LENGTH // 2)
        self.rng, self.plays, self.shown = random.Random(seed), [], None
        self.points, self.wins, self.shut_out = Counter(), Counter(), set()

    def place_of(self, member):
        return member in self.roster.seats, member in self.roster.line

    def here(self):
        return [screen for screen in self.roster.screens if screen.here]

    def views(self):
        return [self.view, *map(self.you, self.here())]

    def tick_both_clocks(self):
        """A relaxed round steps in seven ticks of ten."""
        effects = self.room.tick()
        is_due = self.room.now % game.SECOND < game.RELAXED_PACE
        return effects + self.room.step(game.RELAXED_PACE) if is_due else effects

    def wait(self, ticks):
        """A view that changes unannounced stays changed, so it is enough to look now and then:
        once a second, and before anything that may announce it."""
        for left in reversed(range(ticks)):
            now = self.room.now + 1
            looks = not left or now % game.SECOND == 0 or now + 1 >= self.room.wake_at
            self.checked(self.tick_both_clocks, looks=looks)

    def checked(self, step, actor=None, looks=True):
        """Returns False if the step was refused, which changes nothing."""
        places = {member: self.place_of(member) for member in self.roster.present()}
        views, saves, tallies = self.shown or self.views(), len(self.saves), self.room.tallies
        try:
            effects = self.apply(step())
        except Refusal:
            assert views == self.views()
            return False
        announced = Signal.CHANGED in effects or Signal.START in effects
        self.shown = self.views() if announced or looks else views
        assert announced or views == self.shown
        for member in set(places) & set(self.roster.present()):
            moved = self.place_of(member) != places[member]
            assert not moved or member.screen is actor or self.notice(member), "no reason given"
        for save in self.saves[saves:]:
            self.note_result(*save)
        if self.room.tallies is not tallies:  # a new night
            self.points.clear(), self.wins.clear()
        if self.play and self.play not in self.plays:
            self.plays.append(self.play)
        if Signal.CHANGED in effects:
            self.check_places(), self.check_people()
            for screen in self.here():
                self.check_notice(screen)
        return True

    def note_result(self, play, outcome):
        winner = game.winner_of(outcome.places)
        assert winner is None or all(m.here for m in play.players[winner:][:1]), "an absent winner"
        if play.kind == "duel" and not play.round.mode.together:
            for member, player in zip(play.players, play.round.players, strict=False):
                self.points[member.person.id] += player.score
                self.wins[member.person.id] += outcome.win_counts and player.seat == winner

    def check_places(self):
        roster, seated, present = self.roster, self.roster.seated(), self.roster.present()
        assert len(set(roster.line)) == len(roster.line) and len(set(seated)) == len(seated)
        assert set(self.playing()) <= set(seated) <= set(roster.line) <= set(roster.members)
        waiting = roster.waiting_for(seated)
        assert all(roster.seats) or not waiting
        for member in set(seated) - set(self.playing()):
            assert not set(roster.line[: roster.line.index(member)]) & set(waiting), "out of turn"
        assert roster.leader in roster.members or not present
        assert all(member.bot for member in present) or not roster.leader.bot, "a program leads"

    def check_people(self):
        roster, standings = self.roster, self.room.tallies.standings
        assert len({member.person for member in roster.members}) == len(roster.members)
        assert all(m.person.id.startswith(m.screen.key) for m in roster.members)
        assert Counter(m for s in roster.screens for m in s.members) == Counter(roster.members)
        assert not self.shut_out & {screen.key for screen in roster.screens}, "removed, but in"
        for listed in (self.view["people"], self.view["standings"]):
            assert len({each["label"].casefold() for each in listed}) == len(listed)
        for id, points in self.points.items():  # a series against the CPU may have added more
            assert standings[id].player.person.id == id, "a score changed hands"
            assert standings[id].points >= points and standings[id].wins >= self.wins[id]

    def check_notice(self, screen):
        if not (notice := screen.notice):
            return
        roster, member, words = self.roster, notice.member, notice.words()
        assert member is None or member in screen.members
        assert len(re.findall(r"[.!?](?: |$)", words)) == 1, words
        queued = member in roster.queue()
        series, play = self.room.tallies.series, self.play
        claims = {
            "Your turn has come": member in roster.seats,
            "so you wait for a seat": queued,
            f"The room has {len(roster.seats)} seats now": queued,
            "You lead the room now": member is roster.leader,
            "You lost your seat": member not in roster.line,
            "A new night has begun": True,
            "The series is off": not series.target,
            f"begins a new series: first to {series.target}": not series.wins,
            "so Classic is next": self.room.mode == "classic",
            "since you asked for a rematch": self.phase == "result",
            "left the round|lost the connection|sat idle|got removed": play and play.forfeits,
            "were out of the round|round made way|round has ended": True,
        }
        (holds,) = [holds for claim, holds in claims.items() if re.search(claim, words)]
        assert holds, words

    def claim(self, key):
        """Anyone's id, a name, or someone new."""
        ids = [member.person.id for member in self.roster.members]
        return Claim(self.rng.choice(["", "", "new", *ids[-3:]]), self.rng.choice(NAMES))

    def connect(self):
        rng, away = self.rng, [screen for screen in self.roster.screens if not screen.here]
        role = rng.choice([Role.PLAYER] * 5 + [Role.PROGRAM, Role.BIG_SCREEN])
        key, ticket = rng.choice(BROWSERS), ""
        if away and rng.random() < 0.7:
            old = rng.choice(away)
            key, ticket, role = old.key, old.ticket, rng.choice([old.role] * 5 + [role])
        hello = Hello(key, self.claim(key), role, ticket, wants_seat=rng.random() < 0.8)
        came = self.checked(lambda: self.room.arrive(hello)[1])
        assert not (came and key in self.shut_out)

    def try_an_action(self, screen):
        rng, roster, offered = self.rng, self.roster, self.you(screen)["actions"]
        action = rng.choice(offered if offered and rng.random() < 0.7 else list(ACTIONS))
        ids = [member.id for member in roster.members]
        values = {
            **dict.fromkeys(("cpu", "level"), game.SKILLS),
            **dict.fromkeys(("leader", "remove"), ids or [0]),
            "readmit": [member.id for member in roster.removed.values()] or [0],
            "mode": game.MODES,
            "seats": game.SEAT_COUNTS,
            "series": [0, 1, 3],
            "length": [LENGTH // 10],
            **dict.fromkeys(("lock", "teams", "shuffle", "relaxed"), (False, False, True)),
            "swap": ids or [0],
        }
        members = rng.sample(
            screen.members, rng.choice([len(screen.members), bool(screen.members)])
        )
        command = Command(screen, members, rng.choice(list(values.get(action, [None]))))
        keys = {member.id: member.screen.key for member in roster.members}
        if action == "readmit" and action in offered:
            self.shut_out -= {key for key, m in roster.removed.items() if m.id == command.value}
        done = self.checked(lambda: game.act(self.room, action, command), screen)
        assert done or action not in offered or action in values
        if done and action == "remove" and keys[command.value] != screen.key:
            self.shut_out.add(keys[command.value])

    def change_people(self, screen):
        room, claim = self.room, self.claim(screen.key)
        changes = [lambda: room.add_companion(screen, "", claim)] if len(screen.members) < 3 else []
        for member in screen.members:
            changes.append(lambda member=member: room.describe(member, claim))
            changes.append(lambda member=member: room.hand_over(member, claim))
            if member is not screen.own:
                changes.append(lambda member=member: room.part(member))
        self.checked(self.rng.choice(changes), screen)

    def step(self):
        rng, here, room = self.rng, self.here(), self.room
        if not here:  # or a lock, or removals, could leave the walk with nobody
            self.roster.locked, self.shown = False, None
            self.shut_out.clear(), self.roster.removed.clear()
        if len(here) < rng.choice([1, 1, 1, 2, 2, 3, 8]):
            self.connect()
        elif (luck := rng.random()) < 0.12:
            self.checked(lambda: room.disconnect(rng.choice(here), rng.random() < 0.5))
        elif luck < 0.22:
            self.change_people(rng.choice(here))
        elif luck < 0.35:
            attention = rng.choice([READY, READY, READY, NEW, BUSY, AWAY])
            self.checked(lambda: room.note_attention(rng.choice(here), attention))
        elif luck < 0.45:
            for member in self.playing():
                self.steer(member, rng.choice("URDL"))
        else:
            self.try_an_action(rng.choice(here))
        self.wait(rng.choice([0, 0, 1, 12, 40, 80]))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_events_keeps_the_room_fair(seed):
    walk = Walk(seed)
    for steps in range(2000):
        walk.step()
        if steps >= 250 and len(walk.saves) > 2:
            break
    walk.apply(walk.room.stop())
    saved = [save.play for save in walk.saves]
    for play in walk.plays:
        untouched = play.kind == "solo" and not play.steered
        assert saved.count(play) == (play.clock > 0) or untouched, "a round has no result"
    assert len(saved) > 2


@pytest.mark.parametrize("seed", range(30))
def test_no_room_is_stuck_and_nobody_is_starved(seed):
    """However it was left, and though nobody else ever does a thing, a newcomer gets to play."""
    walk = Walk(seed)
    for _ in range(40):
        walk.step()
    walk.roster.locked = False
    newcomer = walk.enter()
    if walk.room.everyone and (leader := walk.roster.leader) is not newcomer and leader.here:
        walk.apply(walk.room.note_attention(leader.screen, AWAY))  # it waits for one who watches
    for _ in range((len(walk.roster.line) + 2) * 450 + 2400):
        if newcomer in walk.playing():
            return
        for action, value in {"start": None, "cpu": "easy", "solo": None}.items():
            if action in walk.you(newcomer)["actions"]:
                walk.act(newcomer, action, value)
        walk.apply(walk.room.note_activity(newcomer)), walk.apply(walk.tick_both_clocks())
    raise AssertionError(f"stuck in {walk.phase}, with {walk.lineup}")
