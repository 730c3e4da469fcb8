"""The grid, and shortest paths along its corridors. Plain Python, no I/O."""

from collections import deque
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import Final

WIDTH: Final = 31
HEIGHT: Final = 27
SOLID: Final = "#-"  # wall and house
WITHOUT_FOOD: Final = bytes.maketrans(b".*o", b"   ")

# NEIGHBOURS[tile][direction], walls included. Stepping off one side leads to the other.
NEIGHBOURS: Final = tuple(
    {
        way: (row + down) % HEIGHT * WIDTH + (column + right) % WIDTH
        for way, down, right in (("U", -1, 0), ("R", 0, 1), ("D", 1, 0), ("L", 0, -1))
    }
    for row in range(HEIGHT)
    for column in range(WIDTH)
)


def bare(maze: str) -> str:
    """The maze with nothing to eat, which stays the same for a whole round."""
    return maze.encode().translate(WITHOUT_FOOD).decode()


def walk(maze: str, start: int, avoid: Container[int] = ()) -> Iterator[tuple[int, int, str]]:
    """Each other tile that can be reached, nearest first: (tile, steps, first direction)."""
    visited, frontier = {start}, deque([(start, 0, "")] if maze[start] not in SOLID else [])
    while frontier:
        tile, steps, first = frontier.popleft()
        for way, to in NEIGHBOURS[tile].items():
            if to not in visited and maze[to] not in SOLID and to not in avoid:
                visited.add(to)
                frontier.append((to, steps + 1, first or way))
                yield frontier[-1]


@lru_cache(maxsize=WIDTH * HEIGHT)
def distances(bare_maze: str, start: int) -> dict[int, int]:
    return {start: 0} | {tile: steps for tile, steps, _ in walk(bare_maze, start)}
