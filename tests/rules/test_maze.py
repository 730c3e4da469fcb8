"""Properties of generated mazes, checked on the printed rows without the game's own path code."""

import pytest

from game import generate_maze, tiles_in

MAZES = [generate_maze(seed).rows() for seed in range(300)]
SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1)]


def floor_of(rows):
    return {(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark not in "#-"}


def around(point, floor):
    x, y = point
    return [near for dx, dy in SIDES if (near := ((x + dx) % 31, y + dy)) in floor]


def distances(start, floor):
    found, queue = {start: 0}, [start]
    for point in queue:
        for near in around(point, floor):
            if near not in found:
                found[near] = found[point] + 1
                queue.append(near)
    return found


def test_a_seed_always_gives_the_same_maze_and_seeds_differ():
    assert generate_maze(7).rows() == MAZES[7]
    assert len({tuple(rows) for rows in MAZES}) > 295


def test_size_starts_and_items():
    for rows in MAZES:
        text = "".join(rows)
        assert (len(rows[0]), len(rows)) == (31, 27)
        assert (rows[1][1], rows[25][29]) == ("1", "2")
        assert (text.count("*"), text.count("o")) == (8, 4)
        assert rows[11][15] == rows[13][15] == rows[15][15] == "-"


def test_mirrored_both_ways():
    for rows in MAZES:
        plain = [row.replace("1", ".").replace("2", ".") for row in rows]
        assert plain == plain[::-1] == [row[::-1] for row in plain]


def test_every_tile_is_reachable_with_no_dead_end():
    for rows in MAZES:
        floor = floor_of(rows)
        assert distances((1, 1), floor).keys() == floor
        assert all(len(around(point, floor)) >= 2 for point in floor)


def test_no_wall_between_corridors_is_one_tile_thin():
    for rows in MAZES:
        floor = floor_of(rows)
        for x, y in floor:
            for dx, dy in SIDES:
                assert (x + 2 * dx, y + 2 * dy) not in floor or rows[y + dy][x + dx] != "#"


def test_one_or_two_pairs_of_tunnels():
    assert {sum(row[0] != "#" for row in rows) for rows in MAZES} == {1, 2}


def test_open_floor_is_a_few_plazas_and_every_corridor_has_dots():
    for rows in MAZES:
        floor = floor_of(rows)
        squares = [{(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)} for x, y in floor]
        open_floor = set().union(*(square for square in squares if square <= floor))
        assert 30 <= len(open_floor) <= 56
        bare = {(x, y) for x, y in floor if rows[y][x] == " "}
        assert all(x in (0, 30) for x, _ in bare - open_floor)


def test_as_open_as_an_arcade_maze():
    assert all(0.35 <= len(floor_of(rows)) / (31 * 27) <= 0.41 for rows in MAZES)


@pytest.mark.parametrize("seed", range(10))
def test_rings_agree_with_a_plain_search(seed):
    rings = generate_maze(seed).rings_from(1 << 32)
    found = {(t % 31, t // 31): steps for steps, ring in enumerate(rings) for t in tiles_in(ring)}
    assert found == distances((1, 1), floor_of(MAZES[seed]))
