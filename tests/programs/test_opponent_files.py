"""Policy files that share a process each run their own code."""

import copy
import pickle
import random
import sys
from types import ModuleType

import pytest
from teacher import write_files

from clients.env import CpuEnv

AT_LOAD = "import {0}\ndef policy(seen):\n    return {0}.WAY\n"
IN_A_MOVE = "def policy(seen):\n    import {0}\n    return {0}.WAY\n"
FROM_ITS_OWN_PATH = "import sys\nsys.path.append(__file__.replace('bot.py', 'lib'))\n" + IN_A_MOVE
PICKLES = """
import pickle, brain
saved = pickle.dumps(brain.Net())
def policy(seen):
    return pickle.loads(pickle.dumps(pickle.loads(saved))).way
"""
BY_LUCK = """
import random, numpy
def policy(seen):
    return random.choice([0, numpy.random.choice(4)])
"""
BRAIN = "WAY = {!r}\nclass Net:\n    way = WAY\n"
WAYS = {"left": "L", "up": "U"}  # both are open from the opponent's corner


def envs_in(folder, bot, brain="brain.py", more=()):
    envs = []
    for name, way in WAYS.items():
        files = {"bot.py": bot, brain: BRAIN.format(way), **dict.fromkeys(more, "")}
        write_files(folder / name, files)
        envs.append(CpuEnv(opponent=folder / name / "bot.py"))
    return envs


def ways_taken(envs):
    """They take turns, so that neither can rely on having been the last to run."""
    ways = []
    for env in envs * 2:
        env.reset(seed=1)
        env.step(4)
        ways.append(env.episodes.round.players[1].heading)
    return "".join(ways)


@pytest.mark.parametrize(
    ("bot", "brain", "more"),
    [
        (AT_LOAD.format("brain"), "brain.py", []),
        (IN_A_MOVE.format("brain"), "brain.py", []),
        (IN_A_MOVE.format("brain.deep"), "brain/deep.py", ["brain/__init__.py"]),
        (IN_A_MOVE.format("brain.deep"), "brain/deep.py", []),
        (FROM_ITS_OWN_PATH.format("brain"), "lib/brain.py", []),
        (PICKLES, "brain.py", []),
    ],
    ids=["at load", "in a move", "package", "bare folder", "own path", "pickle"],
)
def test_each_opponent_runs_its_own_brain_and_leaves_no_trace(tmp_path, bot, brain, more):
    search_path = sys.path.copy()
    assert ways_taken(envs_in(tmp_path, bot, brain, more)) == "LULU"
    assert sys.path == search_path
    assert not {"bot", "brain", "brain.deep"} & sys.modules.keys()


@pytest.mark.parametrize(
    ("module", "brain"), [("brain", "brain.py"), ("brain.deep", "brain/deep.py")]
)
def test_the_trainers_own_brain_is_neither_used_nor_replaced(tmp_path, monkeypatch, module, brain):
    own = {name: ModuleType(name) for name in ("brain", "brain.deep")}
    own["brain"].__path__ = []
    for name in own:
        monkeypatch.setitem(sys.modules, name, own[name])
    assert ways_taken(envs_in(tmp_path, IN_A_MOVE.format(module), brain)) == "LULU"
    assert {name: sys.modules[name] for name in own} == own


def test_an_env_keeps_its_opponent_when_it_is_pickled_or_copied(tmp_path):
    envs = envs_in(tmp_path, PICKLES)
    assert ways_taken(pickle.loads(pickle.dumps(envs))) == ways_taken(copy.deepcopy(envs)) == "LULU"


def test_one_seed_gives_one_round_against_a_random_bot_and_leaves_the_trainers_luck(tmp_path):
    write_files(tmp_path, {"bot.py": BY_LUCK})
    env, before = CpuEnv(opponent=tmp_path / "bot.py"), random.getstate()

    def path(seed):
        env.reset(seed=seed)
        return tuple(env.step(4) and env.episodes.round.players[1].tile for _ in range(60))

    assert len({path(7) for _ in range(4)}) == 1 and path(8) != path(7)
    assert random.getstate() == before
