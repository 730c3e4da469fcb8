"""Eight players, and teams, offline: what a policy sees, its rewards, and the replays."""

import json
import random

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import game
from clients.agent import greedy
from clients.arrays import PLANES, to_arrays
from clients.common.offline import OfflineRound, seat_for
from clients.env import CpuEnv, parallel_env
from clients.league.bot_runner import Forfeit, Reply
from clients.league.entries import Entrant
from clients.league.fixtures import Fixture
from clients.league.referee import Referee, Settings
from clients.observation import Tracker
from clients.policy import boss


def offline_round(mode, teams, players=None):
    seats = tuple(seat_for(seat, f"P{seat + 1}") for seat in range(players or len(teams)))
    return OfflineRound(game.Match(1, mode, seats, teams=teams))


def seen_in(offline, seat=0):
    return Tracker(game.setup_view(offline.round, offline.round.tick)).observe(seat)


def test_all_eight_starts_are_floor():
    assert set(seen_in(offline_round("classic", (), players=8)).maze) == set("#- .*o")


def test_team_mates_are_not_rivals_and_come_last_in_the_arrays():
    offline = offline_round("classic", (0, 1, 1, 0, 1))
    for player, score in zip(offline.round.players, (5, 1, 99, 7, 3), strict=True):
        player.score = score
    seen = seen_in(offline, seat=1)
    assert [mate.score for mate in seen.mates] == [99, 3]
    assert ([rival.score for rival in seen.rivals], seen.rival.score) == ([7, 5], 7)
    arrays = to_arrays(seen)
    assert arrays["players"][:, 3].tolist() == [1, 7, 5, 99, 3]
    marked = np.flatnonzero(arrays["observation"][PLANES.index("rival")])
    assert set(marked) == {rival.tile for rival in seen.rivals}


def test_on_shared_lives_nobody_is_a_rival():
    seen = seen_in(offline_round("arcade", (), players=2))
    assert (seen.rival, seen.mates) == (None, seen.players[1:])


@pytest.mark.parametrize("players", [3, 4])
def test_teams_change_no_shape(players):
    alone, teamed = (parallel_env("brawl", players=players, teams=on) for on in (False, True))
    observations, _ = teamed.reset(seed=1)
    assert observations["player_0"] in alone.observation_space("player_0")
    assert teamed.observation_space("player_0") == alone.observation_space("player_0")
    assert observations["player_0"]["observation"].shape == (8, 27, 31)


def test_only_a_big_rival_makes_one_stumble():
    offline = offline_round("brawl", (0, 0, 1))
    offline.round.tick, offline.round.mode.power[1] = 3, 50
    assert len(seen_in(offline, seat=0).valid_actions) > 1
    assert seen_in(offline, seat=2).valid_actions == ["stop"]


@pytest.mark.parametrize("policy", [greedy, boss.policy])
@pytest.mark.parametrize("is_big", ["me", "other"])
def test_the_built_in_bots_neither_chase_nor_flee_a_team_mate(policy, is_big):
    """The only dots lie one way along the top row, and the other player two steps off."""

    def move(teams):
        offline = offline_round("brawl", teams)
        round_, here = offline.round, game.CORNERS[0] + 3
        me, other, far = round_.players
        me.tile, far.tile = here, game.CORNERS[1]
        other.tile = here - 2 if is_big == "me" else here + 2
        round_.mode.power[me.seat if is_big == "me" else other.seat] = 50
        round_.dots = game.tile_set([here + 1, here + 2, here + 3])
        round_.pellets = dict.fromkeys(round_.pellets, 900)
        for ghost in round_.ghosts:
            ghost.home_until = 900
        return policy(seen_in(offline))

    assert (move((0, 0, 1)), move((0, 1, 0))) == ("R", "L")


@pytest.mark.parametrize("reward", ["score", "lead"])
def test_team_mates_share_their_rewards_and_their_win(reward, tmp_path):
    teams, rng = [0, 1, 1, 0, 1, 1, 0, 0], random.Random(1)
    env = parallel_env("brawl", players=8, teams=teams, round_seconds=15, reward=reward)
    parallel_api_test(env, num_cycles=20)
    env.reset(seed=1)
    earned = np.zeros(8)
    while env.agents:
        _, rewards, *_, infos = env.step({agent: rng.randrange(4) for agent in env.agents})
        earned += list(rewards.values())
    scores = np.array([info["score"] for info in infos.values()])
    totals = [scores[np.array(teams) == team].sum() for team in (0, 1)]
    assert totals[0] != totals[1]
    for team, total, info in zip(teams, earned, infos.values(), strict=True):
        own, theirs = totals[team], totals[1 - team]
        assert total == (own if reward == "score" else own - theirs)
        assert (info["team"], info["team_score"], info["won"]) == (team, own, own > theirs)
    env.save_replay(tmp_path / "round.jsonl")
    assert game.verify_replay((tmp_path / "round.jsonl").read_text()).teams() == teams


def test_the_gymnasium_env_has_a_team_too_and_its_text_says_whose():
    env = CpuEnv(players=4, teams=True, seat=1, opponent=greedy, render_mode="ansi")
    env.reset(seed=1)
    _, reward, *_, info = env.step(4)
    assert (info["score"], info["team_score"], reward) == (0, 1, 1)
    assert "Circles (P1+P3) 2  Squares (P2+P4) 1\n" in env.render()
    names = [seat.name for seat in env.episodes.round.match.seats]
    assert names == ["Opponent", "Agent", "Opponent", "Team-mate"]
    with pytest.raises(ValueError, match="mode for teams must be"):
        env.reset(options={"mode": "tag"})


class Quitter:
    """Stands in for a bot's process. It stays where it is, and forfeits at its `last` move."""

    def __init__(self, entrant, last):
        self.entrant, self.moves_left = entrant, last

    def begin(self, new_game):
        return Reply("", "")

    def move(self, frame, seconds):
        self.moves_left -= 1
        if not self.moves_left:
            raise Forfeit("exited")
        return Reply("stop", "")


@pytest.mark.parametrize(
    ("last_moves", "ticks", "summary"),
    [
        ((2, 3, 99, 99), 10, "A tie, 0 to 0. a exited. b exited."),
        ((2, 3, 5, 99), 5, "d wins by forfeit. a exited. b exited. c exited."),
        ((2, 99, 4, 99), 4, "b and d win by forfeit. a exited. c exited."),
        ((2, 2, 2, 2), 2, "Nobody wins. a exited. b exited. c exited. d exited."),
    ],
)
def test_a_forfeit_ends_a_team_game_only_when_one_side_is_left(last_moves, ticks, summary):
    entrants = tuple(Entrant(name, f"{name}.py") for name in "abcd")
    settings = Settings("classic", game.Rules(round_ticks=10), move_seconds=1)
    bots = dict(enumerate(map(Quitter, entrants, last_moves)))
    referee = Referee(Fixture(1, 0, entrants, teams=(0, 1, 0, 1)), settings, bots)
    played, _ = referee.play()
    replay = referee.offline.replay(["Someone exited."]).decode()
    assert (game.verify_replay(replay).tick, played.summary) == (ticks, summary)
    winners = json.loads(replay.splitlines()[-1])["result"]["winners"]
    assert [entrants[seat] for seat in winners] == played.winners
