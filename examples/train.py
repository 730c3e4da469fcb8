"""Trains a player with PPO, and is then its policy file.

pip install ".[train]"
python examples/train.py                        trains, and saves train.zip beside this file
python -m clients.arena examples/train.py easy  plays it offline
python -m clients.agent --policy examples/train.py --against easy      and live
"""

import sys
from pathlib import Path

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from clients.arrays import centred
from clients.env import CpuEnv
from clients.observation import ACTIONS, Observation

MODEL = Path(__file__).with_suffix(".zip")
STEPS = 400_000
SEED = 10**6  # far from the arena's mazes, which count from 0


def train() -> None:
    envs = make_vec_env(CpuEnv, n_envs=32, env_kwargs={"level": "easy", "view": "centred"})
    learner = PPO(
        "MlpPolicy",
        envs,
        n_steps=128,
        batch_size=512,
        n_epochs=4,
        gamma=0.9,  # it sees four tiles each way, so far rewards are only noise
        learning_rate=lambda left: 2e-3 * left,
        ent_coef=0.01,
        seed=SEED,
        verbose=1,
    )
    learner.learn(STEPS, log_interval=10).save(MODEL)


def policy(seen: Observation) -> str:
    action, _ = model.predict(centred(seen))  # sampled, so that it does not pace to and fro
    return seen.action_for(ACTIONS[int(action)])


torch.set_num_threads(1)  # the network is too small to gain from more
if __name__ == "__main__":
    train()
elif MODEL.exists():
    model = PPO.load(MODEL, device="cpu")
else:
    sys.exit(f"There is no {MODEL} yet. Train first: python {__file__}")
