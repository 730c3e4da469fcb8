"""Several players at one page, or at a big screen."""

import pytest

from game import BUSY, LOOKING, Hello, Role
from rooms import Driver, pages, room_with


def test_a_page_with_two_players_takes_its_time_pauses_and_rematches_as_one():
    room, a = room_with(1)
    room.attend(a, BUSY)
    room.add_companion(a)
    room.tick(900)
    assert (room.phase, room.lineup) == ("lobby", "AS")
    room.attend(a, LOOKING)
    room.reach("playing")
    room.act(a, "pause"), room.act(a, "resume")
    room.tick(30)
    assert room.finish(0, 1)["winner"] == 1
    room.act(a, "rematch")
    assert room.reach("countdown") == 1


def test_five_at_a_big_screen_wait_for_one_press_of_ready():
    room = Driver()
    tv = room.enter_tv()
    everyone = [room.add_companion(tv, name) for name in "VWXYZ"]
    assert room.stays_put()
    room.press_ready(everyone[0]), room.tick()
    assert room.playing() == everyone


def test_a_pages_own_waiting_player_does_not_limit_its_pause():
    room, a = room_with(1, length=900)
    room.add_companion(a), room.reach("playing"), room.add_companion(a, "T")
    room.act(a, "pause")
    room.tick(600)
    assert (room.you(a)["status"], room.saves) == ("Paused.", [])


def test_a_page_that_leaves_while_someone_waits_takes_all_its_players_out():
    room, a = room_with(1, length=900)
    room.add_companion(a), room.add_companion(a)
    room.reach("playing")
    room.enter()
    room.act(a, "leave")
    assert room.lineup == "B-"
    assert not room.notice(a)


def test_a_page_that_only_watched_joins_in_again_with_all_its_players():
    room, a = room_with(1)
    room.add_companion(a)
    room.act(a, "leave")
    assert room.lineup == "--"
    room.act(a, "queue")
    assert room.lineup == "AS"
    assert [person["page"] for person in room.view["people"]] == [a.id, a.id]


def test_companions_mix_with_others_drop_with_their_page_and_can_part_alone():
    room, a, b = room_with(2, length=900)
    companion = room.add_companion(a)
    room.reach("playing")
    room.drop(a)
    assert room.you(b)["status"] == "A and S: Reconnecting… 20 s"
    room.come_back(a)
    room.apply(room.room.part(companion))
    assert (room.lineup, room.playing(), a.screen.members) == ("AB", [a, b], [a])


@pytest.mark.parametrize("sofa, lineup", [(False, "--"), (True, "AS")])
def test_a_page_that_becomes_a_big_screen_keeps_only_those_who_were_sharing_it(sofa, lineup):
    room, a = pages(1)
    if sofa:
        room.add_companion(a)
    room.arrive(Hello(a.screen.key, role=Role.BIG_SCREEN, ticket=a.screen.ticket))
    assert room.lineup == lineup


def test_one_of_two_at_a_big_screen_watches_alone_and_is_spoken_of_by_name():
    room, a = room_with(1)
    tv = room.enter_tv()
    bo, _ = room.add_companion(tv, "Bo"), room.add_companion(tv, "Cy")
    room.act(bo, "leave", only=True)
    assert room.lineup == "ACy"
    room.act(bo, "queue", only=True)
    assert (room.notice(tv), room.lineup) == ("", "ABoCy")
    room.finish(1, 0, 0, idle=[bo]), room.act(a, "start")
    assert (
        room.notice(tv)
        == "Bo: You did not steer in your last round, so the others went on without you."
    )


def test_ready_is_the_main_button_while_anyone_at_the_page_plays_and_seats_no_watcher():
    room, a, _ = pages(2)
    kid = room.add_companion(a, "Kid")
    room.act(a, "leave", only=True)
    assert room.you(a)["actions"][0] == "rematch"
    room.press_ready(kid)
    assert room.lineup == "BKid"
    room.act(kid, "leave", only=True)
    assert room.you(a)["actions"][0] == "queue"


def test_a_sofa_player_who_is_removed_and_added_again_has_one_standing():
    room, a = room_with(1)
    for _ in range(2):
        bob = room.add_companion(a, "Bob")
        room.finish(0, 1)
        room.apply(room.room.part(bob))
    wins = {standing["label"]: standing["wins"] for standing in room.view["standings"]}
    assert wins == {"Bob": 2, "A": 0}
