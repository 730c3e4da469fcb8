"""Who leads a room, and whom its leader can keep out."""

import pytest

from game import Claim, Dismiss, Hello, Refusal, Role
from rooms import Driver, key_of, pages, room_with


@pytest.mark.parametrize(
    "action, value",
    [
        ("seats", 3),
        ("length", 60),
        ("series", 3),
        ("lock", True),
        ("remove", 1),
        ("leader", 2),
    ],
)
def test_only_the_leader_leads(action, value):
    room, _, b = room_with(2)
    room.finish(0, 1)
    with pytest.raises(Refusal, match="leader"):
        room.act(b, action, value)


def test_the_lead_survives_a_reload_can_be_passed_on_and_falls_to_the_longest_present():
    room, a, _, c = pages(3)
    room.close_tab(a)
    room.tick(40)
    room.come_back(a)
    room.act(a, "leader", c.id)
    assert room.view["leader"] == c.id
    room.close_tab(c)
    room.tick(60)
    assert room.view["leader"] == a.id


def test_the_lead_cannot_be_passed_to_someone_who_is_absent():
    room, a, _, c = room_with(3)
    room.drop(c)
    with pytest.raises(Refusal, match="who is here"):
        room.act(a, "leader", c.id)


def test_a_big_screen_is_nobody_and_a_program_leads_only_a_room_with_no_person():
    room = Driver()
    tv = room.enter_tv()
    assert [room.view[key] for key in ("crowd", "leader", "people")] == [0, None, []]
    assert (room.you(tv)["status"], room.you(tv)["actions"]) == ("", [])
    bot = room.enter(role=Role.PROGRAM)
    assert room.view["leader"] == bot.id
    person = room.enter(watch=True)
    assert room.view["leader"] == person.id
    with pytest.raises(Refusal, match="Only a person"):
        room.act(person, "leader", bot.id)


def test_the_leader_sets_the_length():
    room, a, _ = room_with(2)
    room.act(a, "length", 30), room.finish(1, 0)
    assert room.play.clock == 300


def test_a_removal_covers_the_browser_and_the_leader_can_undo_it():
    room, a, b = room_with(2, length=900)
    second_tab, closed_tab = room.enter(browser="B"), room.enter(browser="B")
    room.close_tab(closed_tab), room.act(a, "lock", True), room.tick(100)
    dismissed = [each.screen for each in room.act(a, "remove", b.id) if isinstance(each, Dismiss)]
    assert (dismissed, room.lineup) == ([b.screen, second_tab.screen, closed_tab.screen], "A-")
    assert room.result["reason"] == "removed"
    for member in (b, second_tab, closed_tab):
        with pytest.raises(Refusal, match="removed"):
            room.come_back(member)
    (removed,) = room.you(a)["removed"]
    room.act(a, "readmit", removed["id"])
    assert (room.enter(name="B").person, room.you(a)["removed"]) == (b.person, [])


def test_removing_ones_own_second_tab_shuts_nobody_out():
    room, a = room_with(1)
    room.act(a, "remove", room.enter(browser="A").id)
    assert (room.lineup, room.roster.removed) == ("A-", {})


def test_removing_someone_who_joined_at_a_tv_leaves_the_tv():
    room, a = room_with(1)
    tv = room.enter_tv()
    effects = room.act(a, "remove", room.add_companion(tv).id)
    assert (room.lineup, tv.here, room.roster.removed) == ("A-", True, {})
    assert not any(isinstance(effect, Dismiss) for effect in effects)


def test_removing_a_companion_removes_only_them():
    room, a, b = room_with(2)
    sam, tom = room.add_companion(b, "S"), room.add_companion(b, "T")
    room.reach("playing")
    effects = room.act(a, "remove", sam.id)
    assert (room.lineup, room.playing(), b.screen.members) == ("ABT", [a, b, tom], [b, tom])
    assert not (room.roster.removed or any(isinstance(effect, Dismiss) for effect in effects))


def test_a_link_does_not_get_round_a_removal():
    room, a, b = room_with(2)
    link = Claim(code=room.people.link_for(b.person))
    room.act(a, "remove", b.id)
    with pytest.raises(Refusal, match="removed"):
        room.arrive(Hello(key_of("phone"), link))


@pytest.mark.parametrize("key", ["", key_of("stranger")])
def test_a_lock_keeps_out_every_browser_that_has_not_been_in(key):
    room = Driver()
    room.act(room.arrive(Hello()).own, "lock", True)
    with pytest.raises(Refusal, match="locked"):
        room.arrive(Hello(key))


def test_a_lock_keeps_a_new_person_out_of_a_browser_that_is_in_but_not_its_big_screen():
    room, a, _ = room_with(2)
    room.act(a, "lock", True), room.enter_tv("B")
    with pytest.raises(Refusal, match="locked"):
        room.enter(browser="B")


def test_a_lock_does_not_keep_the_host_out():
    room, a = room_with(1)
    room.act(a, "lock", True)
    with pytest.raises(Refusal):
        room.arrive(Hello(key_of("H")))
    assert room.arrive(Hello(key_of("H"), is_host=True)).own in room.roster.members


def test_a_lock_lets_in_the_link_of_someone_who_is_in_the_room_and_no_other():
    room, a = room_with(1)
    room.act(a, "lock", True)
    outsider = room.meet(key_of("X"), Claim("new"))
    with pytest.raises(Refusal, match="locked"):
        room.arrive(Hello(key_of("Y"), Claim(code=room.people.link_for(outsider))))
    link = Claim(code=room.people.link_for(a.person))
    assert room.arrive(Hello(key_of("phone"), link)).own is a


def test_a_lock_keeps_out_new_players_at_any_screen():
    room, a, b = pages(2)
    tv = room.enter_tv()
    bo = room.add_companion(tv, "Bo")
    room.act(a, "lock", True), room.act(a, "remove", bo.id)
    for screen in (tv, a.screen, b.screen):
        with pytest.raises(Refusal, match="locked"):
            room.add_companion(screen, "Bo")
    with pytest.raises(Refusal, match="locked"):
        room.hand_over(b, Claim("new", "Cy"))
    assert room.lineup == "AB"
    room.act(a, "lock", False), room.add_companion(tv, "Bo")
    assert room.lineup == "ABBo"


@pytest.mark.parametrize("role", [Role.BIG_SCREEN, Role.PROGRAM])
def test_a_lock_ends_with_the_last_person_whatever_else_stays(role):
    room, a, b = pages(2)
    room.enter(role=role), room.act(a, "lock", True)
    room.close_tab(a), room.tick(50), room.close_tab(b), room.tick(49)
    assert room.view["locked"]
    room.tick()
    assert not room.view["locked"]
    assert room.open_page().id == room.view["leader"]


def test_a_lock_holds_if_the_last_person_is_reloading_as_its_leader_goes():
    room, a, b = pages(2)
    room.act(a, "lock", True), room.close_tab(a), room.tick(40)
    room.close_tab(b), room.tick(20), room.come_back(b)
    assert (room.view["locked"], room.view["leader"]) == (True, b.id)
