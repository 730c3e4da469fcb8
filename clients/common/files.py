"""Writing a file whole, or not at all."""

import errno
import secrets
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """A failure leaves what was there before, and raises an OSError that names `path`."""
    require_file_place(path)
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def require_file_place(path: Path) -> None:
    """A folder or a device must not be replaced."""
    if path.exists() and not path.is_file():
        raise OSError(errno.EEXIST, "It is not an ordinary file", str(path))
