"""Whatever people, programs and big screens do, in whatever order, the four rules hold.

A referee judges them from what was pressed and who was there, and never asks the lobby.
"""

import random
import re
from collections import Counter
from functools import partial

import pytest

import game
from game import AWAY, BUSY, LOOKING, Claim, Hello, Refusal, Role, Signal
from rooms import Driver, key_of

LENGTH, COUNT = 40, 100
BROWSERS = [key_of(name) for name in "UVWXYZ"]
ACTIONS = [kind for kind, row in game.MESSAGES.items() if row.owner is not game.Connection]
STARTS = ("start", "solo", "cpu", "duel")
# The settings that each action may change.
CHOICES = {
    **{kind: {kind} for kind in ("mode", "teams", "relaxed", "series")},
    **{kind: {"level"} for kind in ("level", "cpu", "rematch")},
    "shuffle": {"shuffle", "mode"},
    "head-start": {"head_start"},
    "length": {"seconds"},
}
NAMES = ["", "Sam", "sam", "Ann", "Bo"]


class Referee:
    """Keeps its own account of who wants to play, who is ready, and why a round may start."""

    def __init__(self, room):
        self.room, self.roster = room, room.roster
        self.watchers, self.played, self.idle = set(), set(), set()  # members
        self.ready, self.waiting = set(), set()  # screens
        self.sat_out, self.starts = Counter(), Counter()
        self.is_started = False
        self.counting = self.counted_from = None  # for whom the count runs, and since when

    def wanting(self):
        members = self.roster.members
        return [m for m in members if not m.screen.gone and m not in self.watchers]

    def note_hello(self, hello, screen, member):
        if member:
            (self.ready.add if hello.pressed_ready else self.ready.discard)(screen)
            (self.watchers.discard if hello.wants_seat else self.watchers.add)(member)

    def note_hand_over(self, old, new):
        (self.watchers.add if old in self.watchers else self.watchers.discard)(new)
        self.ready.discard(new.screen)

    def note_press(self, screen, members, action, wanting, was_in_round):
        """`wanting` and `was_in_round` are as they were before it."""
        self.idle -= set(screen.members)
        if action == "rematch" or (action == "queue" and self.watchers & set(members)):
            self.ready.add(screen)
        if action == "queue":
            self.watchers -= set(members)
        if action == "leave" and not (was_in_round and set(wanting) <= set(members)):
            self.watchers |= set(members)
        if action == "wait":
            self.waiting.add(screen)
        if action == "start":
            self.watchers |= {m for m in self.idle & set(wanting) if m.screen not in self.ready}
        is_alone = [member.screen for member in wanting] == [screen]
        self.is_started |= action in STARTS or (
            action == "rematch" and is_alone and not was_in_round
        )

    def note_end(self, play):
        self.idle -= set(play.players)
        self.idle |= set(play.players) - play.steered if play.clock > 0 else set()

    def is_showing(self, member):
        return member.here and member.screen.attention == LOOKING

    def is_newcomer(self, member, is_alone):
        waits = member.screen in self.waiting and (is_alone or not member.bot)
        return not (member in self.played or waits)

    def watch_the_lobby(self):
        room, wanting = self.room, self.wanting()
        self.is_started &= bool(wanting)
        has_count = (
            len(wanting) <= 2 == room.seating.fewest
            and any(self.is_newcomer(member, len(wanting) == 1) for member in wanting)
            and all(map(self.is_showing, wanting))
            and not any(s.role is Role.BIG_SCREEN and not s.gone for s in self.roster.screens)
        )
        counting = has_count and not room.state.players() and (wanting, room.settings, room.seating)
        if counting != self.counting or self.reason() in ("started", "ready"):
            self.counting, self.counted_from = counting, room.now

    def reason(self):
        """The rule by which a round is due now, if any."""
        room, players = self.room, self.roster.seated
        if self.is_started:
            return "started"
        is_filled = players and len(players) + room.cpus() >= room.seating.fewest
        if is_filled and all(self.is_showing(m) and m.screen in self.ready for m in players):
            return "ready"
        return "count" if self.counting and room.now - self.counted_from >= COUNT else None

    def check_start(self):
        players, wanting = self.roster.seated, self.wanting()
        assert self.reason(), "a round starts by no rule"
        assert set(players) <= set(wanting) and len(players) == min(len(wanting), 8)
        self.starts[self.reason()] += 1
        self.sat_out = Counter({m: self.sat_out[m] + 1 for m in wanting if m not in players})
        assert max(self.sat_out.values(), default=0) < 2, "someone sits out two rounds running"
        self.played |= set(players)
        self.ready -= {member.screen for member in players}
        self.is_started = False


class Walk(Driver):
    """Checks the room after every single command and tick."""

    def __init__(self, seed):
        super().__init__(LENGTH, ranked_ticks=LENGTH, counted_ticks=LENGTH // 2)
        self.rng, self.plays, self.shown = random.Random(seed), [], None
        self.is_thorough, self.referee, self.result_seen = seed < 3, Referee(self.room), None
        self.crowds = [[1, 1, 1, 2, 2, 3, 8], [1, 1, 2], [3, 9, 12]][seed % 3]
        self.points, self.wins, self.shut_out = Counter(), Counter(), set()

    def here(self):
        return [screen for screen in self.roster.screens if screen.here]

    def views(self):
        return [self.view, *map(self.you, self.here())]

    def tick_both_clocks(self):
        """A relaxed round steps in seven ticks of ten."""
        was_in_lobby, effects = self.phase in ("lobby", "result"), self.room.tick()
        self.referee.watch_the_lobby()
        if Signal.START in effects:
            self.referee.check_start()
        else:
            assert not (was_in_lobby and self.referee.reason()), "a round is due, and waits"
        is_due = self.room.now % game.SECOND < game.RELAXED_PACE
        return effects + self.room.step(game.RELAXED_PACE) if is_due else effects

    def wait(self, ticks):
        """A few walks look on every tick. The rest look once a second, and before a deadline."""
        for left in reversed(range(ticks)):
            now = self.room.now + 1
            looks = not left or now % game.SECOND == 0 or now + 1 >= self.room.wake_at
            self.checked(self.tick_both_clocks, looks=looks or self.is_thorough)

    def checked(self, step, may_change=(), looks=True):
        """Returns False if the step was refused, which changes nothing."""
        views, saves, tallies = self.shown or self.views(), len(self.saves), self.room.tallies
        settings = self.room.settings
        try:
            effects = self.apply(step())
        except Refusal:
            assert views == self.views()
            return False
        announced = Signal.CHANGED in effects or Signal.START in effects
        self.shown = self.views() if announced or looks else views
        assert announced or views == self.shown
        changed = {key for key, value in vars(settings).items() - vars(self.room.settings).items()}
        assert changed <= set(may_change), "nobody chose"
        for result in self.saves[saves:]:
            self.note_result(result.play, result.outcome)
        if self.room.state.result not in (None, self.result_seen):
            self.result_seen = self.room.state.result
            self.referee.note_end(self.play)
        if self.room.tallies is not tallies:  # a new night
            self.points.clear(), self.wins.clear()
        if self.play and self.play not in self.plays:
            assert Signal.START in effects
            self.plays.append(self.play)
        if announced:
            self.referee.watch_the_lobby()
            self.check_places(), self.check_people()
            for screen in self.here():
                self.check_notice(screen)
        return True

    def note_result(self, play, outcome):
        self.referee.note_end(play)
        winner = game.winner_of(outcome.places)
        assert winner is None or all(m.here for m in play.players[winner:][:1]), "an absent winner"
        if play.kind == "duel" and not play.round.mode.together:
            for member, player in zip(play.players, play.round.players, strict=False):
                self.points[member.person] += player.scored
                self.wins[member.person] += outcome.win_counts and player.seat == winner

    def check_places(self):
        roster, view, present = self.roster, self.shown[0], self.roster.present()
        seats, wanting = list(filter(None, view["seats"])), self.referee.wanting()
        assert sorted(seats + view["queue"]) == sorted(member.id for member in wanting)
        assert len(seats) == min(len(wanting), 8) and 2 <= len(view["seats"]) <= 8
        assert roster.leader in roster.members or not present
        assert all(member.bot for member in present) or not roster.leader.bot, "a program leads"
        assert roster.leader or not roster.locked, "a lock with nobody to ask"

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
        member, words = notice.member, game.text_of(game.parts_of(notice.words))
        assert member is None or member in screen.members
        assert len(re.findall(r"[.!?](?: |$)", words)) == 1, words
        claims = {
            "so the others went on without you": member in self.referee.watchers,
            "The wins have been cleared": True,
            "left the round|lost the connection|got removed": self.play and self.play.forfeits,
            "were out of the round|round made way|round has ended": True,
        }
        (holds,) = [holds for claim, holds in claims.items() if re.search(claim, words)]
        assert holds, words

    def claim(self, key):
        """Anyone's id, a name, or someone new."""
        ids = [member.person.id for member in self.roster.members]
        return Claim(self.rng.choice(["", "", "new", *ids[-3:]]), self.rng.choice(NAMES))

    def admit(self, hello):
        has_person = self.roster.needs_person(hello)
        person = self.meet(hello.key, hello.claim) if has_person else None
        screen, effects = self.room.arrive(hello, person)
        self.referee.note_hello(hello, screen, self.roster.member_for(person))
        return screen, effects

    def attempt(self, screen, members, action, value=None):
        wanting, was_in_round = self.referee.wanting(), bool(self.playing())
        try:
            effects = super().attempt(screen, members, action, value)
        except Refusal:  # which may or may not count as a sign of life
            self.referee.idle -= {member for member in screen.members if not member.is_idle}
            raise
        self.referee.note_press(screen, members, action, wanting, was_in_round)
        return effects

    def connect(self):
        rng, away = self.rng, [screen for screen in self.roster.screens if not screen.here]
        role = rng.choice([Role.PLAYER] * 5 + [Role.PROGRAM, Role.BIG_SCREEN])
        key, ticket = rng.choice(BROWSERS), ""
        if away and rng.random() < 0.7:
            old = rng.choice(away)
            key, ticket, role = old.key, old.ticket, rng.choice([old.role] * 5 + [role])
        hello = Hello(key, self.claim(key), role, ticket, pressed_ready=rng.random() < 0.3)
        if self.roster.needs_person(hello) and rng.random() < 0.2:
            hello = hello._replace(claim=Claim("new"), wants_seat=False)
        came = self.checked(lambda: self.admit(hello)[1])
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
            "cpus": [0, 1, 3],
            "head-start": [True, False],
            "seats": [2, 2, 2, 3, 8],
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
        owners = {each.own.id: each for each in roster.screens if each.own}
        if action == "readmit" and action in offered:
            self.shut_out -= {key for key, m in roster.removed.items() if m.id == value}
        attempt = partial(self.attempt, screen, members, action, value)
        done = self.checked(attempt, CHOICES.get(action, ()))
        assert done or action not in offered or action in values
        if done and action == "remove" and value in owners:
            self.shut_out |= {owners[value].key} - {screen.key}

    def change_people(self, screen):
        room, claim = self.room, self.claim(screen.key)
        person = self.people.meet(
            screen.key, claim, screen.people() + self.roster.in_use(screen.key)
        )
        changes = [partial(self.bring, screen, person)] if len(screen.members) < 3 else []
        for member in screen.members:
            changes.append(partial(self.rename, member.person, claim.name))
            changes.append(partial(self.swap, member, person))
            changes.append(partial(room.part, member))
        self.checked(self.rng.choice(changes))

    def bring(self, screen, person):
        effects = self.room.add_companion(screen, "", person)
        self.referee.watchers.discard(self.roster.member_for(person))
        return effects

    def swap(self, member, person):
        effects = self.room.hand_over(member, person)
        self.referee.note_hand_over(member, new := self.roster.member_for(person))
        self.referee.sat_out[new] = 0
        return effects

    def rename(self, person, name):
        self.people.describe(person, name=name)
        return self.room.settle()

    def step(self):
        rng, here, room = self.rng, self.here(), self.room
        if not here:  # or a lock, or removals, could leave the walk with nobody
            self.roster.locked, self.shown = False, None
            self.shut_out.clear(), self.roster.removed.clear()
        if len(here) < rng.choice(self.crowds):
            self.connect()
        elif (luck := rng.random()) < 0.12:
            self.checked(lambda: room.disconnect(rng.choice(here), rng.random() < 0.5))
        elif luck < 0.22:
            self.change_people(rng.choice(here))
        elif luck < 0.35:
            attention = rng.choice([LOOKING] * 4 + [BUSY, AWAY])
            self.checked(lambda: room.note_attention(rng.choice(here), attention))
        elif luck < 0.45:
            for member in self.playing():
                self.steer(member, rng.choice("URDL"))
        elif luck < 0.5:
            for screen in here:
                self.checked(partial(self.attempt, screen, screen.members, "rematch"))
        else:
            self.try_an_action(rng.choice(here))
        self.wait(rng.choice([0, 0, 1, 12, 40, 80]))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_events_keeps_to_the_rules(seed):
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


def test_the_walk_meets_each_way_of_starting_a_round():
    walk = Walk(4)
    for _ in range(600):
        walk.step()
    assert walk.referee.starts.keys() == {"started", "ready", "count"}


@pytest.mark.parametrize("seed", range(30))
def test_whoever_is_here_can_get_to_play_within_two_rounds(seed):
    """However it was left, with only what they are offered, and though nobody else does a thing."""
    walk = Walk(seed)
    for _ in range(40):
        walk.step()
    walk.roster.locked = False
    people = [member for member in walk.roster.present() if not member.bot]
    player = walk.rng.choice(people) if people and seed % 2 else walk.open_page()
    walk.attend(player, LOOKING), walk.act(player, "queue", only=True)
    walk.shown, rounds = None, walk.referee.starts.total()
    for _ in range(4000):
        if player in walk.playing():
            break
        offered = walk.you(player)["actions"]
        for action in [each for each in ("resume", "start", "cpu", "solo") if each in offered][:1]:
            value = "easy" if action == "cpu" else None
            press = partial(walk.attempt, player.screen, [player], action, value)
            assert walk.checked(press, CHOICES.get(action, ()))
        walk.checked(walk.tick_both_clocks, looks=False)
    assert player in walk.playing(), f"stuck in {walk.phase}, with {walk.lineup}"
    assert walk.referee.starts.total() - rounds <= 2
