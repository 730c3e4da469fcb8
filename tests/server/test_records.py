"""What the records say, from new rounds and from every released schema."""

import json
from dataclasses import replace

import pytest

from game import GROUPS, Person, Question, Store
from harness import Server
from records import (
    ONE,
    TWO,
    alone,
    board,
    connect,
    duel,
    forget,
    kept,
    people_in,
    rows,
    save,
    stored,
)

SAMPLE_REPLAY = "20261231-045120-f2c0e5e1.jsonl"


def test_bests_and_wins_are_kept_for_each_mode(tmp_path):
    saved = save(Store(tmp_path), duel(10, 5), duel(7, 30), duel(1, 0, mode="tag"))
    assert [each.bests for each in saved] == [[10, 5], [10, 30], [1, 0]]
    store = Store(tmp_path)
    assert board(store) == [(TWO.name, 30, 1), ("One", 10, 1)]
    assert (board(store, mode="tag"), board(store, mode="cursed")) == ([("One", 1, 1)], [])
    assert [row["replay"] for row in rows(store)] == [saved[1].replay, saved[0].replay]


def test_the_board_is_the_top_ten_and_your_own_row_and_follows_a_rename(tmp_path):
    store, renamed = Store(tmp_path), replace(TWO, name="Renamed", picture="A" * 4096)
    save(store, *(duel(100 + n, one=Person(f"{n:064}")) for n in range(15)))
    store.save([kept(renamed)])
    *top, own = rows(store, renamed)
    assert [row["rank"] for row in top] == [*range(1, 11)]
    assert (own["rank"], own["name"], own["picture"], own["you"]) == (16, "Renamed", "A" * 4096, 1)
    assert len({row["label"] for row in top} - {""}) == 10
    assert renamed.id not in json.dumps(own)


def test_solo_scores_scores_against_people_and_bots_are_ranked_apart(tmp_path):
    store, bot = Store(tmp_path), Person("c" * 64, "Bot", bot=True)
    cpu_wins = [alone(ONE, 30, level, won=True) for level in ("easy", "easy", "hard")]
    save(store, duel(10, 0), alone(ONE, 50), alone(bot, 99), *cpu_wins, alone(ONE, 0, "keen"))
    assert {group: board(store, group=group) for group in GROUPS} == {
        "all": [("Bot", 99, 0), ("One", 50, 1)],
        "solo": [("One", 50, 0)],
        "people": [("One", 10, 1)],
        "cpu": [("One", 30, 3)],
        "bots": [("Bot", 99, 0)],
    }
    assert store.read_records(Question(ONE.id))["cpu_wins"] == {"easy": 2, "hard": 1}


def test_a_personal_best_is_for_that_person_that_board_and_the_ranked_length(tmp_path):
    kid = Person(f"{ONE.id}/1", "Kid")
    rounds = [alone(ONE, 113), alone(kid, 1), duel(7, 0), alone(ONE, 3, seconds=60), alone(ONE, 2)]
    rounds += [alone(ONE, 40, "easy"), alone(ONE, 4, "hard")]
    assert [each.bests[0] for each in save(Store(tmp_path), *rounds)] == [
        113,
        1,
        7,
        None,
        113,
        40,
        40,
    ]


def test_a_win_counts_at_any_length_and_only_the_ranked_length_gives_a_best(tmp_path):
    store = Store(tmp_path)
    save(store, duel(500, 0, seconds=60))
    assert (board(store), rows(store)[0]["replay"]) == ([("One", None, 1)], None)
    save(store, duel(20, 0))
    assert board(store) == [("One", 20, 2)]


def test_whoever_made_a_score_first_keeps_the_place_and_is_the_one_to_beat(tmp_path):
    store, day = Store(tmp_path), {"mode": "daily", "seed": 20261231}
    saved = save(store, alone(ONE, 1, **day), alone(TWO, 3, **day), alone(ONE, 3, **day))
    assert board(store, mode="daily", day=20261231) == [(TWO.name, 3, 0), ("One", 3, 0)]
    to_beat = [None, (ONE.id, 1), (TWO.id, 3)]
    assert [each.day_best for each in saved] == to_beat
    assert board(store, mode="daily", day=20261230) == []


def test_a_rows_score_level_and_replay_are_one_runs(tmp_path):
    store = Store(tmp_path)
    runs = [(479, "nobody", 2), (561, "nobody", 1), (500, "people", 3)]
    saved = save(store, *(alone(ONE, *run[:2], level=run[2], mode="arcade") for run in runs))
    (row,) = rows(store, mode="arcade")
    assert (row["best"], row["level"], row["replay"]) == (561, 1, saved[1].replay)


def test_the_last_20_rounds_are_listed_whatever_their_length(tmp_path):
    store = Store(tmp_path)
    *_, last = save(store, *(alone(ONE, points, seconds=30) for points in range(25)))
    recent = store.read_records(Question(ONE.id))["recent"]
    assert [row["points"] for row in recent] == list(range(24, 4, -1))
    assert (recent[0]["replay"], board(store, group="solo")) == (last.replay, [])


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_a_released_database_comes_through_whole(tmp_path, version):
    store = stored(tmp_path, version)
    (zoe, keys), (greedy, _) = store.load().people[:2]
    assert (keys, zoe.name, greedy.name, greedy.bot) == ([ONE.id], "Zoë", "Greedy", True)
    assert (zoe.public_id, zoe.rounds, zoe.last_seen) == (
        "a" * 12,
        *[(1, 20261231), (0, 0)][version == 1],
    )
    assert board(store) == [("Zoë", 412, 1), ("Greedy", 305, 0)]
    assert {row["replay"] for row in rows(store)} == {SAMPLE_REPLAY}
    assert len(store.read_records(Question(zoe.id))["recent"]) == (version > 1)
    assert save(store, duel(one=zoe, two=greedy))[0].bests[0] == 412


def test_each_name_that_a_browser_had_is_a_person_of_that_browser(tmp_path):
    with connect(store := stored(tmp_path, 2)) as db:
        db.execute("INSERT INTO profiles VALUES (?, 'Bob', '', 0)", [f"{ONE.id}/1"])
    assert [person.name for person in people_in(store).by_browser[ONE.id]] == ["Zoë", "Bob"]


@pytest.mark.parametrize(
    "names, group",
    [(["Zoë"], "solo"), (["Zoë", "CPU (hard)"], "cpu"), (["Zoë", "Greedy"], "people")],
)
def test_a_version_1_best_goes_where_its_replay_says_and_no_score_is_invented(
    tmp_path, names, group
):
    store = stored(tmp_path, 1)
    header = {"players": [{"name": name, "bot": name != "Zoë"} for name in names]}
    store.replays.add(SAMPLE_REPLAY, json.dumps(header).encode())
    store.save()
    assert board(store, group=group)[0][:2] == ("Zoë", 412)
    assert board(store, group="people") == [("Zoë", 412 if group == "people" else None, 1)]
    assert board(store)[0] == ("Zoë", 412, 1)


def test_a_best_of_0_that_an_earlier_upgrade_invented_is_taken_back(tmp_path):
    with connect(store := stored(tmp_path, 2)) as db:
        db.execute("UPDATE bests SET best = 0, replay = NULL WHERE wins")
        db.execute("UPDATE bests SET against = 'people'"), db.execute("UPDATE profiles SET bot = 0")
    assert board(store, group="people") == [("Zoë", None, 1), ("Greedy", 305, 0)]


def test_a_crash_in_the_migration_leaves_version_1_whole(tmp_path):
    store = stored(tmp_path, 1)
    with pytest.raises(AssertionError):
        Server(tmp_path, fault="crash_while_migrating")
    with connect(store) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert db.execute("SELECT sum(best) FROM records").fetchone() == (717,)
    store.save()
    assert board(store) == [("Zoë", 412, 1), ("Greedy", 305, 0)]


def test_equalling_your_own_best_changes_neither_your_place_nor_its_replay(tmp_path):
    store = Store(tmp_path)
    saved = save(store, alone(ONE, 3), alone(TWO, 3), alone(ONE, 3))
    assert [row["replay"] for row in rows(store)] == [saved[0].replay, saved[1].replay]
    saved += save(store, alone(ONE, 4))
    assert [each.new_bests for each in saved] == [[], [], [], [0]]


def test_a_score_that_waited_while_its_person_was_forgotten_is_not_kept(tmp_path):
    store = Store(tmp_path)
    forget(store, ONE), store.save(duel(10, 5))
    assert (board(store), store.read_records(Question(ONE.id))["recent"]) == (
        [(TWO.name, 5, 0)],
        [],
    )


def test_a_round_of_another_length_sets_no_best_and_claims_none(tmp_path):
    store = Store(tmp_path)
    saved = save(store, alone(ONE, 3, seconds=30), alone(ONE, 9, seconds=30))
    assert ([each.bests for each in saved], saved[1].new_bests) == ([[None], [None]], [])
    assert board(store, length=300) == []
