"""Runs core.test.js on the page's JS core, with vectors that the Python rules produce."""

import json
import os
import random
import subprocess
from pathlib import Path

import game
from assets import padded
from rooms import record

# None is the default, so a value that the page has of its own shows as a wrong prediction.
ODD_RULES = {
    "out_ticks": 17,
    "safe_ticks": 7,
    "pellet_return_ticks": 110,
    "power_ticks": 37,
    "ghost_speed": 7,
    "scared_speed": 3,
    "ghost_release_ticks": 6,
    "ghost_rest_ticks": 13,
    "curse_ticks": 90,
    "stumble_ticks": 3,
}


def plan_vectors():
    """Bursts of stamped inputs, and the steers that the server takes from them."""
    rng = random.Random(1)
    for _ in range(300):
        plan, inputs = game.SteeringPlan(), []
        for index in range(rng.randint(1, 12)):
            inputs.append((rng.choice(game.STEERS), index // 3 + rng.choice([0, 0, 0, 1, 4])))
            plan.add(*inputs[-1])
        yield {"inputs": inputs, "steers": [plan.take(tick) for tick in range(14)]}


def test_the_js_core(tmp_path):
    vectors = {
        "rules": game.rules_view(game.Rules(), game.RoomRules()),
        "format": {"format": game.REPLAY_FORMAT, "version": game.REPLAY_VERSION},
        "plans": list(plan_vectors()),
        "replays": [
            *(record(seed, mode, 900) for mode in game.MODES for seed in range(3)),
            *(record(3, mode, 900, **ODD_RULES) for mode in game.MODES),
        ],
        "arcade": record(1, "arcade", 2500),
        "released": (Path(__file__).parents[1] / "stored" / "replay-1.jsonl").read_text(),
    }
    (tmp_path / "vectors.json").write_text(json.dumps(vectors))
    (tmp_path / "game.js").write_text(padded("CORE_JS"))
    run = subprocess.run(
        ["node", "--test", "--test-reporter=tap", Path(__file__).with_name("core.test.js")],
        env=os.environ | {"SCRATCH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "# pass 0" not in run.stdout
