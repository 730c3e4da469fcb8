"""Steps a second of the environments on one core, with observations and resets included."""

import argparse
import random
import time
from itertools import cycle

from bench.report import report
from clients.common.offline import MODES
from clients.env import CpuEnv, parallel_env


def play_parallel(env, seed, actions):
    env.reset(seed=seed)
    while env.agents:
        env.step({"player_0": next(actions), "player_1": next(actions)})


def play_cpu(env, seed, actions):
    env.reset(seed=seed)
    while not env.step(next(actions))[2]:
        pass


def measure(play, env, rounds):
    """Random directions, drawn beforehand. CPU time, so that other programs matter less."""
    steps, actions = 0, cycle(random.Random(0).choices(range(4), k=10**5))
    started = time.process_time()
    for seed in range(rounds):
        play(env, seed, actions)
        steps += env.episodes.round.tick
    seconds = time.process_time() - started
    return {
        "steps": steps,
        "steps_per_s": round(steps / seconds),
        "us_per_step": round(1e6 * seconds / steps, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
    rows = {f"parallel {m}": measure(play_parallel, parallel_env(m), rounds) for m in MODES}
    rows |= {f"gymnasium {m}": measure(play_cpu, CpuEnv(m), rounds) for m in MODES}
    report(rows, steps_per_s=rows["parallel classic"]["steps_per_s"])


if __name__ == "__main__":
    main()
