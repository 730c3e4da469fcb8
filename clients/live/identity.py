"""The token that a player's records belong to."""

import hmac
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from clients.live.address import Address

SECRET_BYTES = 32


def token_for(address: Address, player: str) -> str:
    """Each host gets another token, so none can pose as this player elsewhere.

    Empty if the secret cannot be kept: the game plays on without records.
    """
    try:
        secret = load_secret()
    except (OSError, RuntimeError) as error:  # the latter when there is no home folder
        print(f"Your records will not be kept: {error}", file=sys.stderr)
        return ""
    return hmac.new(secret, f"{address} {player}".encode(errors="replace"), "sha256").hexdigest()


def load_secret() -> bytes:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    path = state / "pacman-duel" / "secret"
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The file is private and whole before it has its name. Of two first runs, one wins.
        with NamedTemporaryFile(dir=path.parent, buffering=0) as draft, suppress(FileExistsError):
            draft.write(secrets.token_bytes(SECRET_BYTES))
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    if len(secret := path.read_bytes()) != SECRET_BYTES:
        raise OSError(f"{path} is damaged. Delete it to start afresh.")
    return secret
