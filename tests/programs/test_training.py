"""What training libraries ask of the environments: views, pictures, options, rivals and replays."""

import copy
import json
import os
import random
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

import game
from clients.agent import greedy
from clients.arrays import PLANES, centred, planes_of
from clients.common.looks import COLOURS, TEAMS
from clients.common.offline import OfflineRound, seat_for
from clients.env import CpuEnv, parallel_env
from clients.replays import pairs
from harness import ROOT


def play_out(env, action=4, **reset):
    """Returns the last observation."""
    env.reset(**{"seed": 1, **reset})
    while not (step := env.step(action))[2]:
        pass
    return step[0]


def test_the_envs_work_beside_a_game_py_of_ones_own(tmp_path):
    (tmp_path / "game.py").write_text("MINE = True\n")
    for imports in "import game, clients.env", "import clients.env, game":
        script = f"{imports}; print(game.MINE, clients.env.CpuEnv().reset(seed=1)[1])"
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
        assert output.strip() == b"True {'score': 0}"


@pytest.mark.parametrize("view", ["flat", "planes", "centred"])
def test_a_plain_view_is_one_array_within_its_box(view):
    check_env(gymnasium.make("PacmanDuel-v0", view=view).unwrapped)
    env = parallel_env("brawl", players=3, round_seconds=5, view=view)
    parallel_api_test(env)
    observations, infos = env.reset(seed=1)
    space = env.observation_space("player_2")
    assert isinstance(space, gymnasium.spaces.Box)
    assert observations["player_2"] in space
    assert infos["player_2"]["action_mask"].sum() == 3  # a corner's two ways, and stop


def test_the_centred_view_is_the_planes_around_the_player():
    env, rng, warned = CpuEnv(view="centred"), random.Random(0), 0
    env.reset(seed=1)
    for _ in range(300):
        view, *_ = env.step(rng.randrange(4))
        seen, own = env.episodes.seen, PLANES.index("me")
        row, column = divmod(seen.me.tile, game.WIDTH)
        shift = 4 - row, 4 - column
        expected = np.roll(planes_of(seen), shift, axis=(1, 2))[:, :9, :9]
        assert np.array_equal(view[:-2], np.delete(expected, own, 0))
        tiles = np.roll(np.arange(27 * 31).reshape(27, 31), shift, axis=(0, 1))[:9, :9]
        soon = {seen.ghost_tile(ghost, 2) for ghost in seen.ghosts if ghost.scared <= 2}
        assert set(tiles[view[-2] == 1]) == soon & set(tiles.ravel())
        assert tiles[view[-1] == 1] == [seen.exits(seen.me.tile)[seen.first_step(seen.dots)]]
        warned += view[-2].any()
    assert warned
    assert np.array_equal(view, centred(seen))


def test_the_state_is_within_its_space_and_moves_on():
    env = parallel_env("brawl", players=4)
    env.reset(seed=1)
    before = env.state()
    env.step(dict.fromkeys(env.agents, 1))
    assert env.state() in env.state_space
    assert not np.array_equal(before, env.state())


def test_nothing_can_be_shown_before_the_first_round(tmp_path):
    both, one = parallel_env(render_mode="ansi"), CpuEnv(render_mode="rgb_array")
    for method in both.render, both.state, one.render, one.action_masks:
        with pytest.raises(ResetNeeded):
            method()
    with pytest.raises(ResetNeeded):
        one.save_replay(tmp_path / "round.jsonl")


def test_the_picture_has_everyone_in_their_place_and_colour():
    env = parallel_env(players=8, teams=True, render_mode="rgb_array")
    env.reset(seed=1)
    picture = env.render()

    def colour_at(tile, right=0, down=0):
        row, column = divmod(tile, game.WIDTH)
        return "#" + picture[40 + 16 * row + down, 8 + 16 * column + right].tobytes().hex()

    assert (picture.shape, picture.dtype) == ((464, 496, 3), np.uint8)
    for player in env.episodes.round.players:
        assert colour_at(player.tile, right=-5) == COLOURS[player.seat]
        if player.tile % game.WIDTH > 1:  # where its team's outline is clear of the picture's edge
            assert colour_at(player.tile, right=-14) == TEAMS[player.seat % 2].colour
    on_top = {ghost.tile: ghost for ghost in env.episodes.round.ghosts}
    for ghost in on_top.values():
        assert colour_at(ghost.tile, down=4) == ghost.kind.colour
    dot = min(env.episodes.seen.tiles_of(".")) + 1
    assert colour_at(dot) != colour_at(dot, right=5) == "#0a0a0a" != colour_at(0)


def test_reset_options_hold_for_one_round():
    env = CpuEnv(round_seconds=9)
    options = {"mode": "tag", "round_seconds": 2, "level": "hard", "seat": 1}
    arrays = play_out(env, options=options)
    match = env.episodes.round.match
    assert (match.mode, env.episodes.round.tick, match.seats[0].level) == ("tag", 20, "hard")
    assert arrays["players"][0, :2].tolist() == [25, 29]
    env.reset()
    match = env.episodes.round.match
    assert (match.mode, match.rules.round_ticks, match.seats[1].level) == ("classic", 90, "normal")


@pytest.mark.parametrize(
    "options",
    [{"mode": "brawl"}, {"round_seconds": 91}, {"level": "x"}, {"seat": 2}, {"opponent": "x.py"}],
)
def test_options_that_do_not_fit_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        CpuEnv().reset(options=options)


def test_any_policy_can_be_the_opponent(tmp_path):
    (tmp_path / "up.py").write_text("def policy(arrays):\n    return 0 * arrays['timers'][0]\n")
    arrays = play_out(CpuEnv(opponent=tmp_path / "up.py", round_seconds=1))
    assert (arrays["players"][1, 0] < 25, arrays["players"][1, 1]) == (True, 29)
    arrays = play_out(CpuEnv(opponent=greedy, players=3, seat=1, round_seconds=2))
    assert (arrays["players"][:, 3] > 0).tolist() == [False, True, True]


def test_each_seat_has_its_own_copy_of_a_file_whose_classes_can_be_pickled(tmp_path):
    (tmp_path / "counter.py").write_text(
        "import pickle\n"
        "class Memory: moves = 0\n"
        "memory = pickle.loads(pickle.dumps(Memory()))\n"
        "def policy(seen):\n"
        "    assert memory.moves == seen.tick\n"
        "    memory.moves += 1\n"
        "    return seen.first_step(seen.dots)\n"
    )
    arrays = play_out(CpuEnv(opponent=tmp_path / "counter.py", players=3, round_seconds=1))
    assert (arrays["players"][:, 3] > 0).tolist() == [False, True, True]


def test_the_parallel_env_has_the_seeded_generator_that_supersuit_skips_frames_by():
    def skips(env):
        env.reset(seed=3)
        return env.unwrapped.np_random.integers(2, 6, size=20).tolist()

    assert skips(parallel_env()) == skips(parallel_env())
    new = parallel_env()
    copies = copy.deepcopy(new), copy.deepcopy(new)  # as its vector envs are made
    assert len({env.reset() and env.np_random.integers(2**62) for env in copies}) == 2


def test_the_gymnasium_env_works_without_pettingzoo():
    script = (
        "import sys; sys.modules['pettingzoo'] = None\n"
        "import gymnasium, clients.env\n"
        "print(gymnasium.make('PacmanDuel-v0').reset(seed=1)[1])\n"
        "from clients.env import parallel_env"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "{'score': 0}\n"
    assert "parallel_env needs pettingzoo, which is not installed" in done.stderr


def test_it_plays_solo_with_a_mask():
    env = CpuEnv(players=1, round_seconds=1)
    check_env(gymnasium.make("PacmanDuel-v0", players=1).unwrapped)
    env.reset(seed=1)
    assert env.action_masks().tolist() == [False, True, True, False, True]
    assert not play_out(env)["observation"][PLANES.index("rival")].any()


def test_either_env_saves_replays_that_the_game_confirms(tmp_path):
    env = CpuEnv("cursed", seat=1, round_seconds=20, replays=tmp_path / "all")
    scores = play_out(env, action=0)["players"][::-1, 3].tolist()
    [saved] = (tmp_path / "all").iterdir()
    assert [player.score for player in game.verify_replay(saved.read_text()).players] == scores

    env = parallel_env()
    env.reset(seed=1)
    for tick in 1, 2:
        env.step(dict.fromkeys(env.agents, 1))
        env.save_replay(saved)
        assert game.verify_replay(saved.read_text()).tick == tick
    assert json.loads(saved.read_text().splitlines()[-1])["result"]["reason"] == "stopped"


@pytest.mark.parametrize("mode", ["classic", "tag", "cursed", "brawl"])
def test_a_replays_pairs_are_moves_that_play_the_same_round_again(tmp_path, mode):
    offline = OfflineRound(game.Match(5, mode, (seat_for(0, "", "hard"), seat_for(1, "Person"))))
    rng, path = random.Random(5), tmp_path / "round.jsonl"
    while not offline.round.over:
        offline.step({1: rng.choice([*game.STEERS, *["onward"] * 4])})
    path.write_bytes(offline.replay())
    env = CpuEnv(mode, level="hard", seat=1)
    env.reset(seed=5)
    for seen, action in pairs(path, seat=1):
        assert seen == env.episodes.seen_by(1)
        assert env.action_masks()[action]
        env.step(action)
    assert game.score_view(env.episodes.round) == game.score_view(offline.round)


def test_every_stored_replay_gives_a_pair_for_each_tick():
    for path in (ROOT / "tests/stored").glob("*.jsonl"):
        assert len(list(pairs(path))) == len(path.read_text().splitlines()) - 2
    with pytest.raises(ValueError, match="not a Pac-Man Duel replay"):
        next(pairs(ROOT / "README.md"))
