"""Installed commands whose program needs an extra. A missing one is a line, not a traceback."""

from clients.common.extras import needs


def terminal() -> None:
    with needs("terminal", as_program=True):
        from clients.terminal import main
    main()
