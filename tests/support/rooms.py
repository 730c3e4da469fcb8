"""A room driven as the server drives one, with no sockets."""

import json
from dataclasses import replace
from itertools import chain, count

import game
from game import Claim, Command, Cpu, FrameWriter, Hello, Recording, Result, Role, Rules, Signal

FIELDS = ("level", "mode", "count", "on", "id", "seconds", "wins", "locked", "cpus")


def key_of(browser):
    return game.digest_of(browser)


class Driver:
    """Carries out a room's effects at once. `saves` holds each round that it was asked to save.

    People are named A, B, C and so on, and each has a browser of that name unless given another.
    They arrive ready, as a program does, unless they `open_page`.
    """

    def __init__(self, length=50, seed=1, **room_rules):
        rules = Rules(round_ticks=length), game.RoomRules(**room_rules)
        self.room, self.people = game.Room("main", count(seed), *rules), game.People(lambda _: None)
        self.roster, self.saves, self.today = self.room.roster, [], 20261231
        self.names = chain("ABCDEFGHIJ", map(str, count()))

    @property
    def phase(self):
        return self.room.state.phase

    @property
    def play(self):
        return self.room.state.play

    @property
    def view(self):
        return game.room_view(self.room, self.people, "")

    @property
    def result(self):
        return self.view["result"]

    @property
    def lineup(self):
        """Who plays next and who sits out, as "ABCDEFGH IJ". A CPU is * and a free seat -."""
        seats = "".join(member.label for member in self.roster.seated)
        seats += "*" * self.room.cpus() + "-" * self.room.free_seats()
        return f"{seats} {''.join(member.label for member in self.roster.queue())}".strip()

    def playing(self):
        return self.room.state.players()

    def you(self, who):
        """What a screen, or a member's screen, is told."""
        screen = getattr(who, "screen", who)
        return game.you_view(self.room, screen, game.offered_to(screen, self.room.state))

    def notice(self, who):
        return self.you(who)["notice"]

    def apply(self, effects):
        for effect in effects:
            if isinstance(effect, Result):
                self.saves.append(effect)
                self.apply(self.room.note_saved(effect.play.match, game.Saved()))
            elif effect is Signal.START:
                self.apply(self.room.start(self.today))
        return effects

    def meet(self, key, claim):
        return self.people.meet(key, claim, self.roster.in_use(key))

    def admit(self, hello):
        person = self.meet(hello.key, hello.claim) if self.roster.needs_person(hello) else None
        return self.room.arrive(hello, person)

    def arrive(self, hello):
        screen, effects = self.admit(hello)
        self.apply(effects)
        return screen

    def enter(self, watch=False, name=None, browser=None, person="", **hello):
        name = next(self.names) if name is None else name
        key = key_of(browser or name)
        return self.arrive(Hello(key, Claim(person, name), wants_seat=not watch, **hello)).own

    def open_page(self, **hello):
        return self.enter(pressed_ready=False, **hello)

    def enter_tv(self, browser="TV"):
        return self.arrive(Hello(key_of(browser), role=Role.BIG_SCREEN))

    def add_companion(self, who, name="S"):
        screen = getattr(who, "screen", who)
        person = self.meet(screen.key, Claim(name=name))
        self.apply(self.room.add_companion(screen, "Arrows", person))
        return screen.members[-1]

    def hand_over(self, member, claim):
        self.apply(self.room.hand_over(member, self.meet(member.screen.key, claim)))

    def come_back(self, *everyone):
        for screen in [getattr(who, "screen", who) for who in everyone]:
            self.arrive(Hello(screen.key, Claim("new"), screen.role, screen.ticket))

    def drop(self, *members):
        for member in members:
            self.apply(self.room.disconnect(member.screen))

    def close_tab(self, member):
        self.apply(self.room.disconnect(member.screen, on_purpose=True))

    def attend(self, member, attention):
        self.apply(self.room.note_attention(member.screen, attention))

    def steer(self, member, *steer):
        self.room.steer(member, *steer)

    def act(self, member, action, value=None, only=False):
        """For everyone at their screen, or `only` for them."""
        members = [member] if only else list(member.screen.members)
        return self.apply(self.attempt(member.screen, members, action, value))

    def attempt(self, screen, members, action, value=None):
        """The value goes in whichever field the message has, and is parsed as if sent."""
        fields = dict.fromkeys(FIELDS, value)
        parsed = game.MESSAGES[action].parse(game.Message(json.dumps(fields)))
        return game.MESSAGES[action].act(self.room, Command(screen, members, parsed))

    def press_ready(self, *members):
        for member in members:
            self.act(member, "rematch")

    def tick(self, ticks=1):
        for _ in range(ticks):
            self.apply(self.room.tick())

    def reach(self, phase):
        """Ticks until this phase, and returns how many ticks that took."""
        for ticks in range(4000):
            if self.phase == phase:
                return ticks
            self.tick()
        raise AssertionError(f"the room stayed in {self.phase}")

    def stays_put(self):
        """Whether five minutes pass with no round, and no count to one."""
        for _ in range(3000):
            if self.playing() or self.room.state.count() is not None:
                return False
            self.tick()
        return True

    def begin(self):
        """Everyone gets ready, unless a round is on its way. Returns its match, once in play."""
        if not self.playing() and self.room.state.count() != 0:
            self.press_ready(*self.roster.seated)
        self.reach("playing")
        return self.play.match

    def finish(self, *scores, idle=()):
        """Plays a round to its end, with these scores. All but the `idle` count as steering."""
        self.begin()
        round_ = self.play.round
        self.play.steered.update(member for member in self.playing() if member not in idle)
        self.tick(round_.rules.round_ticks - round_.tick - 1)
        for player, score in zip(round_.players, scores, strict=True):
            player.score, player.safe_until = score, 10**6
        self.reach("result")
        return self.result

    def restarted(self):
        """The room as it is remembered, with nobody in it."""
        again = Driver(self.room.rules.round_ticks, **vars(self.room.room_rules))
        again.people = self.people
        game.restore_room(again.room, game.dump_room(self.room).text, self.people)
        return again


def room_with(people, length=50, **room_rules):
    driver = Driver(length, **room_rules)
    return driver, *(driver.enter() for _ in range(people))


def pages(people, length=50):
    """As `room_with`, but nobody has pressed Ready."""
    driver = Driver(length)
    return driver, *(driver.open_page() for _ in range(people))


def record(seed, mode="classic", length=300, **rules):
    """A replay in which a hard CPU plays the person's seat: against a CPU, if the mode has one."""
    driver = Driver(length, seed, ranked_ticks=length)
    driver.room.rules = replace(driver.room.rules, longest_ticks=length, **rules)
    visitor, driver.today = driver.enter(name="Zoë"), seed
    driver.act(visitor, "mode", mode)
    driver.act(visitor, *(("cpu", "normal") if game.MODES[mode].allows_cpus() else ("solo",)))
    driver.tick()
    play = driver.play
    frames, recording, hands = (
        FrameWriter(play.round),
        Recording(play.round),
        Cpu(play.round, 0, "hard"),
    )
    while not driver.saves:
        driver.steer(visitor, hands.steer())
        driver.tick()
        if play.clock > 0:
            recording.add(play.inputs, frames.latest(play.clock))
    recording.close(game.result_view(driver.saves[0]))
    return bytes(recording).decode()
