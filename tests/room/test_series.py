"""A series: its wins, its podium and its titles."""

from rooms import room_with


def series_of(room):
    return [standing["series"] for standing in room.view["standings"]]


def test_a_series_ends_on_a_champion_with_titles_and_the_next_starts_from_0():
    room, a, _ = room_with(2)
    room.act(a, "series", 3)
    for scores in [(1, 0), (0, 1), (1, 0), (1, 0)]:
        room.begin()
        room.play.round.players[1].counts["bite"] = 2
        result = room.finish(*scores)
    assert (result["champion"]["name"], result["series"]) == ("A", [3, 1])
    podium = result["champion"]["podium"]
    assert [(row["name"], row["series"]) for row in podium] == [("A", 3), ("B", 1)]
    title = result["champion"]["titles"][0]
    assert (title["title"], title["holder"]["name"], title["for"]) == ("Big Mouth", "B", "bites: 8")
    assert room.finish(0, 1)["champion"] is None
    assert [(row["wins"], row["series"]) for row in room.view["standings"]] == [(2, 1), (3, 0)]


def test_a_series_made_longer_at_its_podium_starts_from_0():
    room, a, _ = room_with(2)
    room.act(a, "series", 1), room.finish(1, 0), room.act(a, "series", 3)
    assert (series_of(room), room.result["champion"]["series"]) == ([0, 0], 1)
    assert room.finish(1, 0)["series"] == [1, 0]


def test_a_tie_is_nobodys_win():
    room, a, _ = room_with(2)
    room.act(a, "series", 1)
    result = room.finish(4, 4)
    assert (result["headline"], result["champion"], series_of(room)) == ("TIE", None, [0, 0])


def test_a_title_that_two_would_share_goes_to_neither():
    room, a, _ = room_with(2)
    room.act(a, "series", 1), room.reach("playing")
    for player, bonuses in zip(room.play.round.players, (3, 4), strict=True):
        player.counts.update(bite=2, bonus=bonuses)
    titles = [each["title"] for each in room.finish(1, 0)["champion"]["titles"]]
    assert "Gold Digger" in titles and "Big Mouth" not in titles


def test_another_series_length_keeps_the_wins_and_crowns_only_a_winner_who_has_the_most():
    room, a, _ = room_with(2)
    room.act(a, "series", 3)
    room.finish(0, 1), room.finish(0, 1)
    room.act(a, "series", 5)
    assert series_of(room) == [2, 0]
    room.act(a, "series", 1)
    assert (series_of(room), room.result["champion"]) == ([2, 0], None)
    assert room.finish(1, 0)["champion"] is None
    podium = room.finish(0, 1)["champion"]["podium"]
    assert [(each["name"], each["series"]) for each in podium] == [("B", 3), ("A", 1)]


def test_ending_a_series_clears_its_wins_and_not_the_nights():
    room, a, _ = room_with(2)
    room.act(a, "series", 3), room.finish(0, 1), room.act(a, "series", 0), room.act(a, "series", 3)
    assert [(each["wins"], each["series"]) for each in room.view["standings"]] == [(1, 0), (0, 0)]


def test_everyone_who_ties_is_on_the_podium():
    room, a, *_ = room_with(5)
    room.act(a, "series", 1)
    podium = room.finish(1, 2, 3, 4, 5)["champion"]["podium"]
    assert [each["place"] for each in podium] == [1, 2, 2, 2, 2]


def test_a_cpu_has_one_standing_whoever_comes_and_whatever_its_level():
    room, a, _ = room_with(2)
    room.act(a, "series", 3), room.act(a, "seats", 4), room.act(a, "cpu", "easy")
    room.finish(0, 0, 1, 0), room.enter(), room.finish(0, 0, 0, 1), room.act(a, "level", "hard")
    assert room.finish(0, 0, 0, 1)["champion"]["name"] == "CPU (hard)"
    cpus = [(each["name"], each["wins"]) for each in room.view["standings"] if not each["id"]]
    assert cpus == [("CPU (hard)", 3), ("CPU 2 (easy)", 0)]


def test_a_series_counts_only_rounds_that_began_under_it():
    room, a, _ = room_with(2)
    room.reach("playing")
    room.act(a, "series", 1)
    assert (room.finish(1, 0)["champion"], series_of(room)) == (None, [0, 0])
    assert room.finish(0, 1)["champion"]["name"] == "B"
    room.act(a, "series", 3)
    assert room.result["champion"]["series"] == 1
    room.act(a, "start"), room.reach("playing")
    assert series_of(room) == [0, 0]


def test_a_series_keeps_the_wins_of_someone_who_is_cut_off():
    room, a, b = room_with(2)
    room.act(a, "series", 3)
    room.finish(0, 1), room.finish(0, 1)
    room.drop(b), room.tick(220)
    room.act(a, "solo")
    assert room.finish(5)["champion"] is None
    room.come_back(b)
    assert room.finish(0, 1)["champion"]["name"] == "B"
