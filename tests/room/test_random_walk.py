"""Whatever people, programs and big screens do, in whatever order, the room stays fair and true."""

import random
import re
from collections import Counter
from functools import partial

import pytest

import game
from game import AWAY, BUSY, NEW, READY, Claim, Hello, Refusal, Role, Signal
from rooms import Driver, key_of

LENGTH = 40
BROWSERS = [key_of(name) for name in "UVWXYZ"]
ACTIONS = [kind for kind, row in game.MESSAGES.items() if row.owner is not game.Connection]
# The settings that each action may change.
CHOICES = {
    **{kind: {kind} for kind in ("teams", "shuffle", "relaxed", "series")},
    **{kind: {"level"} for kind in ("level", "cpu", "rematch")},
    **{kind: {"seats", "everyone"} for kind in ("seats", "everyone")},
    "mode": {"mode"},
    "head-start": {"head_start"},
    "length": {"seconds"},
}
NAMES = ["", "Sam", "sam", "Ann", "Bo"]


class Walk(Driver):
    """Checks the room after every single command and tick."""

    def __init__(self, seed):
        super().__init__(LENGTH, ranked_ticks=LENGTH, counted_ticks=LENGTH // 2)
        self.rng, self.plays, self.shown = random.Random(seed), [], None
        self.is_thorough = seed < 3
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
        """A few walks look on every tick. The rest look once a second, and before a deadline."""
        for left in reversed(range(ticks)):
            now = self.room.now + 1
            looks = not left or now % game.SECOND == 0 or now + 1 >= self.room.wake_at
            self.checked(self.tick_both_clocks, looks=looks or self.is_thorough)

    def checked(self, step, actor=None, may_change=(), looks=True):
        """Returns False if the step was refused, which changes nothing."""
        places = {member: self.place_of(member) for member in self.roster.present()}
        views, saves, tallies = self.shown or self.views(), len(self.saves), self.room.tallies
        settings, seated, idle = self.room.settings, self.roster.seated(), not self.room.is_set_up
        try:
            effects = self.apply(step())
        except Refusal:
            assert views == self.views()
            return False
        announced = Signal.CHANGED in effects or Signal.START in effects
        self.shown = self.views() if announced or looks else views
        assert announced or views == self.shown
        changed = {key for key, value in vars(settings).items() - vars(self.room.settings).items()}
        assert changed <= set(may_change) or (idle and self.room.settings.everyone), "nobody chose"
        if "seats" not in changed:
            self.check_lost_seats(seated, actor)
        for member in set(places) & set(self.roster.present()):
            moved = self.place_of(member) != places[member]
            assert not moved or member.screen is actor or self.notice(member), "no reason given"
        for result in self.saves[saves:]:
            self.note_result(result.play, result.outcome)
        if self.room.tallies is not tallies:  # a new night
            self.points.clear(), self.wins.clear()
        if self.play and self.play not in self.plays:
            self.plays.append(self.play)
        if Signal.CHANGED in effects:
            self.check_places(), self.check_people()
            for screen in self.here():
                self.check_notice(screen)
        return True

    def check_lost_seats(self, before, actor):
        """Someone who is here, and did not give it up, loses a seat only to another."""
        now, present = self.roster.seated(), self.roster.present()
        losers = [m for m in before if m in present and m not in now and m.screen is not actor]
        assert not losers or all(self.roster.seats), "a seat was lost that nobody wanted"

    def note_result(self, play, outcome):
        winner = game.winner_of(outcome.places)
        assert winner is None or all(m.here for m in play.players[winner:][:1]), "an absent winner"
        if play.kind == "duel" and not play.round.mode.together:
            for member, player in zip(play.players, play.round.players, strict=False):
                self.points[member.person] += player.scored
                self.wins[member.person] += outcome.win_counts and player.seat == winner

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
        assert all(m.person in self.people.by_browser[m.screen.key] for m in roster.members)
        assert Counter(m for s in roster.screens for m in s.members) == Counter(roster.members)
        assert not self.shut_out & {screen.key for screen in roster.screens}, "removed, but in"
        for listed in (self.view["people"], self.view["standings"]):
            assert len({each["label"].casefold() for each in listed}) == len(listed)
        for person, points in self.points.items():  # a series against the CPU may have added more
            assert standings[person].player.person is person, "a score changed hands"
            assert (
                standings[person].points >= points and standings[person].wins >= self.wins[person]
            )

    def check_notice(self, screen):
        if not (notice := screen.notice):
            return
        roster, member, words = (
            self.roster,
            notice.member,
            game.text_of(game.parts_of(notice.words)),
        )
        assert member is None or member in screen.members
        assert len(re.findall(r"[.!?](?: |$)", words)) == 1, words
        queued = member in roster.queue()
        play = self.play
        claims = {
            "Your turn has come": member in roster.seats,
            "so you wait for a seat": queued,
            "You lead the room now": member is roster.leader,
            "You lost your seat": member not in roster.line,
            "A new night has begun": True,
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
        hello = Hello(key, self.claim(key), role, ticket)
        if self.roster.needs_person(hello) and rng.random() < 0.2:
            hello = hello._replace(claim=Claim("new"), wants_seat=False)
        came = self.checked(lambda: self.admit(hello)[1], self.roster.holder_of(hello))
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
            "back": ["tag", "brawl"],
            "head-start": [True, False],
            "seats": game.SEAT_COUNTS,
            "series": [0, 1, 3],
            "length": [30],
            "start": [True, True, False],
            **dict.fromkeys(("lock", "teams", "shuffle", "relaxed"), (False, False, True)),
            "swap": ids or [0],
        }
        members = rng.sample(
            screen.members, rng.choice([len(screen.members), bool(screen.members)])
        )
        value = rng.choice(list(values.get(action, [None])))
        targets = {member.id: member.screen for member in roster.members}
        if action == "readmit" and action in offered:
            self.shut_out -= {key for key, m in roster.removed.items() if m.id == value}
        attempt = partial(self.attempt, screen, members, action, value)
        done = self.checked(attempt, screen, CHOICES.get(action, ()))
        assert done or action not in offered or action in values
        if done and action == "remove" and targets[value].role is not Role.BIG_SCREEN:
            self.shut_out |= {targets[value].key} - {screen.key}

    def change_people(self, screen):
        room, claim = self.room, self.claim(screen.key)
        person = self.people.meet(
            screen.key, claim, screen.people() + self.roster.in_use(screen.key)
        )
        changes = (
            [partial(room.add_companion, screen, "", person)] if len(screen.members) < 3 else []
        )
        for member in screen.members:
            changes.append(partial(self.rename, member.person, claim.name))
            changes.append(partial(room.hand_over, member, person))
            changes.append(partial(room.part, member))
        self.checked(self.rng.choice(changes), screen)

    def rename(self, person, name):
        self.people.describe(person, name=name)
        return self.room.settle()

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
    """However it was left, and though nobody else ever does a thing, whoever is here can play."""
    walk = Walk(seed)
    for _ in range(40):
        walk.step()
    walk.roster.locked = False
    people = [member for member in walk.roster.present() if not member.bot]
    player = walk.rng.choice(people) if people and seed % 2 else walk.enter()
    walk.attend(player, READY), walk.act(player, "queue", only=True)
    for _ in range((len(walk.roster.line) + 2) * 450 + 2400):
        if player in walk.playing():
            return
        offered = walk.you(player)["actions"]
        for action in [each for each in ("start", "cpu", "solo") if each in offered][:1]:
            walk.act(player, action, "easy" if action == "cpu" else None)
        walk.apply(walk.room.note_activity(player)), walk.apply(walk.tick_both_clocks())
    raise AssertionError(f"stuck in {walk.phase}, with {walk.lineup}")
