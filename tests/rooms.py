"""A room driven as the server drives one, with no sockets."""

from itertools import count

from game import FrameWriter, Profile, Receipt, Recording, Rival, Room


def room_with(people, length=50):
    room = Room("main", count(1), length)
    return room, *(room.enter(Profile(key=f"key{number}")) for number in range(people))


def tick(room, ticks=1):
    for _ in range(ticks):
        room.tick()
        if room.phase == "saving":
            room.publish(room.contest, Receipt())
        if room.due:
            room.start_round()


def reach(room, phase):
    """Ticks until this phase, and returns how many ticks that took."""
    for ticks in range(2000):
        if room.phase == phase:
            return ticks
        tick(room)
    raise AssertionError(f"the room stayed in {room.phase}")


def finish(room, scores):
    """Plays the next round to its end, with these scores."""
    reach(room, "playing")
    game = room.contest.game
    tick(room, game.length - game.tick - 1)
    for player, score in zip(game.players, scores, strict=True):
        player.score, player.safe_until = score, 10**6
    reach(room, "result")
    return room.contest.result


def record(seed, mode="classic", length=300):
    """The replay of a CPU duel, in which a hard rival also plays the person's seat."""
    room = Room("main", count(seed), length)
    visitor = room.enter(Profile("secret-key", "Zoë"))
    room.choose_mode(visitor, mode)
    room.play_alone(visitor, "normal")
    contest = room.start_round()
    frames = FrameWriter(contest.game)
    recording, hands = Recording(contest, frames), Rival(contest.game, 0, "hard")
    while not contest.result:
        room.steer(visitor, hands.steer())
        room.tick()
        if contest.clock > 0:
            recording.add(frames.latest(contest.clock))
    return b"".join(recording.close(contest.result)).decode()
