"""The environments: their libraries' own checks, and arrays that tell the truth, live or not."""

import gc
import json
import random
import re
import runpy
import subprocess
import sys
import warnings
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils.conversions import parallel_to_aec

import game
from clients.agent import play
from clients.arrays import PLANES, to_arrays
from clients.common.offline import MODES
from clients.env import CpuEnv, parallel_env
from clients.observation import ACTIONS, Tracker
from grid import new_round
from harness import QUICK, ROOT

every_mode = pytest.mark.parametrize("mode", MODES)


@pytest.fixture
def swept():
    """Other tests' unclosed files warn when collected, which must not be blamed on an env."""
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


@every_mode
@pytest.mark.filterwarnings("error")
def test_pettingzoo_accepts_the_parallel_env(mode, swept):
    parallel_api_test(parallel_env(mode, round_seconds=20))
    parallel_seed_test(lambda: parallel_env(mode, round_seconds=20))


@pytest.mark.filterwarnings("ignore::UserWarning")  # its advice against dictionary observations
def test_pettingzoo_accepts_it_turn_by_turn_and_solo():
    api_test(parallel_to_aec(parallel_env(round_seconds=5)), num_cycles=60)
    parallel_api_test(parallel_env(players=1, round_seconds=5))


@pytest.mark.parametrize("players", [3, 4, 8])
def test_pettingzoo_accepts_up_to_eight_who_each_come_first_in_their_own_arrays(players):
    env = parallel_env("brawl", players=players, round_seconds=10, reward="lead")
    parallel_api_test(env)
    observations, _ = env.reset(seed=1)
    for arrays, player in zip(observations.values(), env.episodes.round.players, strict=True):
        assert arrays["players"].shape == (players, 8)
        assert (plane(arrays, "me"), len(plane(arrays, "rival"))) == ({player.tile}, players - 1)
    assert sum(env.step(dict.fromkeys(env.agents, 1))[1].values()) == pytest.approx(0)


@every_mode
@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_the_cpu_env(mode, swept):
    check_env(gymnasium.make("PacmanDuel-v0", mode=mode).unwrapped)


def plane(arrays, name):
    return set(np.flatnonzero(arrays["observation"][PLANES.index(name)]))


def assert_true_to(round_, seat, arrays):
    """Against the Round's own fields, which the arrays never read."""
    tick, ways = round_.tick, "URDL"
    edible = {g: round_.mode.edible_until(g, round_.players[seat]) for g in round_.ghosts}
    scared = {ghost.tile for ghost, until in edible.items() if until > tick}
    hunting = {ghost.tile for ghost, until in edible.items() if until <= tick}
    assert plane(arrays, "dot") | plane(arrays, "bonus") == set(game.tiles_in(round_.dots))
    assert plane(arrays, "pellet") == {t for t, back in round_.pellets.items() if back <= tick}
    assert (plane(arrays, "ghost"), plane(arrays, "scared ghost")) == (hunting, scared)
    pair = round_.players[seat], round_.players[1 - seat]
    for name, row, player in zip(("me", "rival"), arrays["players"], pair, strict=True):
        timers = [
            max(t - tick, 0) for t in (player.out_until, player.safe_until, player.frozen_until)
        ]
        heading = 4 if timers[0] or not player.heading else ways.index(player.heading)
        is_it = round_.mode.status().get("it") == player.seat
        assert row.tolist() == [*divmod(player.tile, 31), heading, player.score, *timers, is_it]
        assert plane(arrays, name) == (set() if timers[0] else {player.tile})
    for row, ghost in zip(arrays["ghosts"], round_.ghosts, strict=True):
        timers = [max(t - tick, 0) for t in (edible[ghost], ghost.home_until)]
        route = map(ways.index, ghost.route[:4])
        assert row.tolist() == [*divmod(ghost.tile, 31), ghost.tenths, *timers, *route]
    assert arrays["curse"][0].tolist() == [
        ways.index(round_.mode.controls().get(w, w)) for w in ways
    ]
    assert arrays["timers"][0] == round_.rules.round_ticks - tick


@every_mode
def test_live_frames_give_the_same_true_arrays_on_every_tick(mode):
    env, round_ = parallel_env(mode), new_round(3, mode=mode)
    rivals = [game.Cpu(round_, 0, "hard"), game.Cpu(round_, 1, "easy")]
    frames, kinds = game.FrameWriter(round_), Counter()
    setup = {"mode": mode, "length": round_.rules.round_ticks, "maze": round_.maze.rows()}
    tracker = Tracker({**setup, "state": frames.whole(-30)})
    for clock in range(-29, 1):
        tracker.advance(json.loads(frames.latest(clock)))
    observations, _ = env.reset(seed=3)
    while True:
        for seat, agent in enumerate(env.possible_agents):
            assert data_equivalence(to_arrays(tracker.observe(seat)), observations[agent], True)
        assert_true_to(round_, round_.tick % 2, observations[f"player_{round_.tick % 2}"])
        assert observations["player_0"] in env.observation_space("player_0")
        if round_.over:
            break
        steers = [rival.steer() for rival in rivals]
        kinds.update(event.kind for event in round_.step(steers))
        tracker.advance(json.loads(frames.latest(round_.tick)))
        observations, *_ = env.step(dict(zip(env.agents, map(ACTIONS.index, steers), strict=True)))
    special = {"classic": "refill", "tag": "tag", "cursed": "curse", "brawl": "bite"}
    assert {"bonus", "pellet", "ghost", "caught", special.get(mode, "dot")} <= kinds.keys()


def test_a_policy_for_the_env_plays_live_and_sees_the_same_arrays(serve):
    server = serve("--seed", 5, "--round-seconds", 2, rules=QUICK)
    rng, seen_live = np.random.default_rng(0), {}

    def policy(arrays):
        seen_live[20 - arrays["timers"][0]] = arrays
        return rng.choice(np.flatnonzero(arrays["action_mask"][:4]))

    [result] = play(policy, server.url, arrays=True, against="hard", mode="cursed", rounds=1)
    _, *ticks, _ = map(json.loads, server.get(f"/replays/{result['replay']}").text.splitlines())
    env = CpuEnv("cursed", level="hard", round_seconds=2)
    seen_offline = [env.reset(seed=5)[0]]
    seen_offline += [env.step(ACTIONS.index(tick["inputs"][0]))[0] for tick in ticks]
    assert seen_live
    assert all(data_equivalence(live, seen_offline[tick], True) for tick, live in seen_live.items())
    assert seen_offline[-1]["players"][:, 3].tolist() == result["scores"]
    assert result["scores"][0] > 0


@every_mode
def test_the_mask_allows_exactly_the_actions_that_go_their_own_way(mode):
    env, rng = CpuEnv(mode, level="hard", round_seconds=60), random.Random(1)
    before, _ = env.reset(seed=1)
    for _ in range(600):
        action, start = rng.randrange(4), env.episodes.round.players[0].tile
        after, *_ = env.step(action)
        way = "URDL"[before["curse"][0][action]]
        if after["players"][0, 4] != game.Rules.out_ticks:  # being caught head-on undoes a step
            went = env.episodes.round.players[0].tile == game.NEIGHBOURS[start][way]
            assert before["action_mask"][action] == (went and not before["players"][0, 4])
        assert after["action_mask"][4]
        before = after


@pytest.mark.parametrize("reward", ["score", "lead"])
@pytest.mark.parametrize("seat", [0, 1])
def test_rewards_add_up_to_the_score_or_the_lead(reward, seat):
    env, rng = CpuEnv("tag", level="hard", seat=seat, reward=reward), random.Random(2)
    env.reset(seed=2)
    steps = [env.step(rng.randrange(5)) for _ in range(900)]
    arrays, _, _, truncated, info = steps[-1]
    mine, theirs = arrays["players"][:, 3]
    assert sum(step[1] for step in steps) == (mine if reward == "score" else mine - theirs)
    assert [step[2] for step in steps] == [False] * 899 + [True]
    assert (truncated, info) == (False, {"score": mine, "won": mine > theirs})


def test_a_seed_fixes_the_later_mazes_too():
    def mazes():
        env = parallel_env(render_mode="ansi")
        return [env.reset(seed=seed) and env.render() for seed in (7, None, None)]

    assert mazes() == mazes()
    assert len(set(mazes())) == 3


def test_the_text_is_the_maze_with_everyone_in_it():
    env = parallel_env("tag", render_mode="ansi")
    env.reset(seed=7)
    heading, *rows = env.render().split("\n")
    assert heading.startswith("tick 0/900  P1 0")
    assert heading.count("IT") == 1
    assert "".join(rows).count("G") == 4
    assert [row.replace("G", "-") for row in rows] == game.generate_maze(7).rows()


def test_scribbling_on_an_observation_changes_no_other():
    env = parallel_env()
    observations, _ = env.reset(seed=1)
    for array in observations["player_0"].values():
        array[:] = 9
    fresh, _ = env.reset(seed=1)
    assert data_equivalence(observations["player_1"], fresh["player_1"], True)
    assert fresh["player_0"] in env.observation_space("player_0")


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "x"},
        {"mode": "tag", "players": 1},
        {"players": 9},
        {"round_seconds": 0},
        {"reward": "fame"},
        {"teams": True},
        {"teams": True, "players": 4, "mode": "tag"},
        {"teams": [0, 1], "players": 3},
        {"teams": [1, 1, 1], "players": 3},
        {"teams": 2, "players": 4},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="must be"):
        parallel_env(**options)


def test_bad_steps_are_refused():
    env = CpuEnv(round_seconds=1)
    env.reset(seed=1)
    for action in (-1, 5, "U"):
        with pytest.raises(ValueError, match="an action must be"):
            env.step(action)
    for _ in range(10):
        env.step(np.array(4))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_a_missing_extra_says_what_to_install():
    command = [sys.executable, "-S", "-c", "import clients.env"]  # -S hides installed packages
    errors = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr
    assert errors.endswith('pip install ".[env]"\n')


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (ROOT / "docs/bots.md").read_text() + (ROOT / "docs/training.md").read_text()
    sources = re.findall(r"(?s)```python\n(.*?)```", manual)
    for name, source in zip(("mine", "wary", "walker", "learner"), sources, strict=True):
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    env = CpuEnv()
    env.reset(seed=1)
    for name in "mine.py", "wary.py":
        assert runpy.run_path(name)["policy"](env.episodes.seen) in ("R", "D")
    seen = env.episodes.seen
    for way, tile in seen.exits(seen.me.tile).items():  # a bonus dot, with a dot the other way
        maze = seen.maze.replace("*", ".")
        tempted = seen._replace(maze=f"{maze[:tile]}*{maze[tile + 1 :]}")
        assert runpy.run_path("wary.py")["policy"](tempted) == way
    assert runpy.run_path("walker.py", run_name="__main__")["info"]["score"] in (0, 1)
    env.step(1)
    env.save_replay("round.jsonl")
    [(view, action)] = runpy.run_path("learner.py")["examples"]
    assert (view.shape, action) == ((9, 9, 9), 1)
