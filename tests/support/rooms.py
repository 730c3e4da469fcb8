"""A room driven as the server drives one, with no sockets."""

from dataclasses import replace
from itertools import chain, count

import game
from game import Cpu, FrameWriter, Profile, Recording, Room, RoomRules, Rules, Save, Saved, Signal


class Driver:
    """Carries out a room's effects at once. `saves` holds each round that it was asked to save."""

    def __init__(self, length=50, seed=1, **room_rules):
        self.room = Room("main", count(seed), Rules(round_ticks=length), RoomRules(**room_rules))
        self.today = 20261231
        self.roster, self.saves, self.names = (
            self.room.roster,
            [],
            chain("ABCDEFGHIJ", map(str, count())),
        )

    @property
    def phase(self):
        return self.room.state.phase

    @property
    def view(self):
        return game.room_view(self.room, "")

    @property
    def result(self):
        return self.view["result"]

    @property
    def lineup(self):
        """The names in the seats and in the queue, as "AB CD". A free seat is a dash."""
        seats = "".join(visitor.name if visitor else "-" for visitor in self.roster.seats)
        return f"{seats} {''.join(visitor.name for visitor in self.roster.queue)}".strip()

    def you(self, visitor):
        return game.you_view(self.room, visitor)

    def apply(self, effects):
        for effect in effects:
            if isinstance(effect, Save):
                self.saves.append(effect)
                self.room.note_saved(effect.play.match, Saved())
            elif effect is Signal.START:
                self.room.start(self.today)
        return effects

    def enter(self, watch=False):
        name = next(self.names)
        visitor = self.roster.admit(Profile(f"key {name}", name), wants_seat=not watch)
        self.come_back(visitor)
        return visitor

    def come_back(self, *visitors):
        for visitor in visitors:
            self.apply(self.room.connect(visitor))

    def drop(self, *visitors):
        for visitor in visitors:
            self.apply(self.room.disconnect(visitor))

    def close_tab(self, visitor):
        self.apply(self.room.disconnect(visitor, on_purpose=True))

    def act(self, visitor, action, value=None):
        self.room.note_activity(visitor)
        return self.apply(self.room.act(visitor, action, value))

    def tick(self, ticks=1, active=()):
        """Those `active` keep doing something meanwhile."""
        for _ in range(ticks):
            for visitor in active:
                self.room.note_activity(visitor)
            self.apply(self.room.tick())

    def reach(self, phase):
        """Ticks until this phase, and returns how many ticks that took."""
        for ticks in range(4000):
            if self.phase == phase:
                return ticks
            self.tick()
        raise AssertionError(f"the room stayed in {self.phase}")

    def finish(self, *scores):
        """Plays the next round to its end, with these scores. Returns its result."""
        self.reach("playing")
        round_ = self.room.play.round
        self.tick(round_.rules.round_ticks - round_.tick - 1, active=self.room.playing())
        for player, score in zip(round_.players, scores, strict=True):
            player.score, player.safe_until = score, 10**6
        self.reach("result")
        return self.result


def room_with(people, length=50, **room_rules):
    driver = Driver(length, **room_rules)
    return driver, *(driver.enter() for _ in range(people))


def record(seed, mode="classic", length=300, **rules):
    """A replay in which a hard CPU plays the person's seat: against a CPU, if the mode has one."""
    driver = Driver(length, seed)
    driver.room.rules = replace(driver.room.rules, longest_ticks=length, **rules)
    driver.room.room_rules = RoomRules(ranked_ticks=length)
    visitor, driver.today = driver.enter(), seed
    visitor.profile = Profile("secret-key", "Zoë")
    driver.act(visitor, "mode", mode)
    driver.act(
        visitor, *(("cpu", "normal") if "cpu" in driver.room.actions(visitor) else ("solo",))
    )
    driver.tick()
    play = driver.room.play
    frames, recording, hands = (
        FrameWriter(play.round),
        Recording(play.round),
        Cpu(play.round, 0, "hard"),
    )
    while not driver.saves:
        driver.room.steer(visitor, hands.steer())
        driver.tick()
        if play.clock > 0:
            recording.add(play.inputs, frames.latest(play.clock))
    recording.close(game.result_view(*driver.saves[0]))
    return bytes(recording).decode()
