"""What a client knows of its room, kept up to date from the server's messages. No I/O."""

from clients.observation import Json, Observation, Tracker


def is_ready(person: Json) -> bool:
    """On the wire, `rematch` is the press, and `ready` is whether they are looking."""
    return bool(person["rematch"] and person["ready"] and person["connected"])


class Visit:
    def __init__(self) -> None:
        self.id = 0
        self.room_name = ""
        self.rules: Json = {}
        self.room: Json = {}  # the last `room` message; empty until it comes, and during a drop
        self.tracker: Tracker | None = None

    def hear(self, message: Json) -> None:
        match message["type"]:
            case "welcome":
                self.id, self.room_name = message["id"], message["room"]
                self.rules, self.tracker = message["rules"], None
            case "dropped":
                self.room = {}
            case "room":
                self.room = message
                if self.phase == "lobby":
                    self.tracker = None
            case "round":
                self.tracker = Tracker(message)
                if self.phase == "result":  # of the round before; a new `room` is on its way
                    self.room = {**self.room, "phase": "countdown", "result": None}
                    you = {"actions": [], "playing": True, "screen": "round"}
                    self.room["you"] = self.room["you"] | you
            case "player" if self.tracker:
                self.tracker.setup["labels"][message["seat"]] = message["label"]
            case "frame" if self.tracker:
                self.tracker.advance(message["frame"])

    @property
    def phase(self) -> str:
        return str(self.room.get("phase", "connecting"))

    @property
    def screen(self) -> str:
        """What to show: `lobby`, `round` or `result`. A round stays on show during a drop."""
        if not self.tracker:
            return "lobby"
        return str(self.room["you"]["screen"]) if self.room else "round"

    @property
    def actions(self) -> list[str]:
        """The messages that the room would accept now."""
        return list(self.room["you"]["actions"]) if self.room else []

    @property
    def seated(self) -> bool:
        return self.id in self.room.get("seats", ())

    @property
    def next_players(self) -> list[Json]:
        """The people and programs who play the next round. CPUs are in `room["cpus"]`."""
        return [self.person(visitor) for visitor in self.room["seats"] if visitor]

    @property
    def free_seats(self) -> int:
        return len(self.room["seats"]) - len(self.next_players) - len(self.room["cpus"])

    @property
    def seat(self) -> int | None:
        """In the round that is showing. None when watching it."""
        ids = self.setup.get("ids", [])
        return ids.index(self.id) if self.id in ids else None

    @property
    def playing(self) -> bool:
        """Not once it has left a round that goes on."""
        in_round = self.seat is not None and self.phase in ("countdown", "playing")
        return in_round and bool(self.room["you"]["playing"])

    @property
    def setup(self) -> Json:
        """The `round` message of the round that is showing."""
        return self.tracker.setup if self.tracker else {}

    @property
    def looks(self) -> list[int]:
        """Which colour each of its seats wears."""
        return list(self.setup["looks"])

    @property
    def has_room_for_teams(self) -> bool:
        return len(self.room["seats"]) > 2 and bool(self.mode_named(self.room["mode"])["teams"])

    def mode_named(self, name: str) -> Json:
        modes: list[Json] = self.rules["modes"]
        return next((mode for mode in modes if mode["name"] == name), modes[0])

    def person(self, visitor: int | None) -> Json:
        return next((p for p in self.room.get("people", ()) if p["id"] == visitor), {})

    def observe(self) -> Observation | None:
        return self.tracker.observe(self.seat or 0) if self.tracker else None
