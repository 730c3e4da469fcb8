"""What a client knows of its room, kept up to date from the server's messages. No I/O."""

from clients.observation import Json, Observation, Tracker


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
            case "frame" if self.tracker:
                self.tracker.advance(message["frame"])

    @property
    def phase(self) -> str:
        return str(self.room.get("phase", "connecting"))

    @property
    def seated(self) -> bool:
        return self.id in self.room.get("seats", ())

    @property
    def queued(self) -> bool:
        return self.id in self.room.get("queue", ())

    @property
    def alone(self) -> bool:
        return self.seated and None in self.room["seats"]

    @property
    def seat(self) -> int | None:
        """In the round that is showing. None when watching it."""
        ids = self.tracker.setup["ids"] if self.tracker else []
        return ids.index(self.id) if self.id in ids else None

    @property
    def playing(self) -> bool:
        return self.seat is not None and self.phase in ("countdown", "playing")

    @property
    def challenged(self) -> bool:
        """Someone has sat down, and is waiting for this solo or CPU round to end."""
        by_myself = self.tracker is not None and self.tracker.setup["ids"] == [self.id]
        return by_myself and self.seated and not self.alone and self.phase != "saving"

    @property
    def may_rematch(self) -> bool:
        waiting = self.phase == "result" and self.room["starts_in"] is None
        return waiting and self.seated and not self.person(self.id).get("rematch")

    def person(self, visitor: int | None) -> Json:
        return next((p for p in self.room.get("people", ()) if p["id"] == visitor), {})

    def observe(self) -> Observation | None:
        return self.tracker.observe(self.seat or 0) if self.tracker else None
