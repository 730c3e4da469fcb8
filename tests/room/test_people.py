"""People, the screens that they are at, and who may lead or be kept out."""

import pytest

from game import Claim, Dismiss, Hello, Person, Refusal, Role, labels_of, people_view
from rooms import key_of, room_with


def wins(room):
    return {standing["label"]: standing["wins"] for standing in room.view["standings"]}


def test_a_hello_means_the_person_that_it_names_by_id_by_name_or_by_former_name():
    room, ann = room_with(1)
    for claim in (Claim(ann.person.id, "ignored"), Claim(name="A"), Claim("", "Anna", "", "A")):
        room.close_tab(ann)
        assert room.arrive(Hello(key_of("A"), claim)).own is ann
        assert ann.label == ("Anna" if claim.former_name else "A")
    room.close_tab(ann)
    assert room.enter(name="Cy", browser="A").person is not ann.person


def test_no_other_browser_can_be_a_person():
    room, ann = room_with(1)
    room.close_tab(ann)
    assert room.enter(name="A", browser="thief", person=ann.person.id).person is not ann.person


def test_a_person_whom_only_their_browser_remembers_keeps_their_id_and_nickname():
    first, again = room_with(0)[0], room_with(0)[0]
    before = first.enter(name="", browser="X")
    after = again.enter(name="", browser="X", person=before.person.id)
    assert (after.person.id, after.label) == (before.person.id, " ".join(before.person.nickname))


def test_a_second_tab_is_someone_new():
    room, ann = room_with(1)
    second = room.enter(name="A", browser="A", person=ann.person.id)
    assert (second.person is ann.person, second.person.name) == (False, "")


def test_whoever_takes_the_controls_gets_the_place_and_the_lead_but_not_the_wins():
    room, a, _ = room_with(2)
    screen = a.screen
    room.reach("playing")
    with pytest.raises(Refusal, match="between their rounds"):
        room.room.hand_over(a, Claim("new", "C"))
    room.finish(9, 0)
    room.apply(room.room.hand_over(a, Claim("new", "C")))
    assert (room.lineup, room.view["leader"], wins(room)) == ("CB", 3, {"A": 1, "B": 0})
    assert room.you(screen)["screen"] == "lobby"
    (other,) = people_view(room.room, screen)["others"]
    room.apply(room.room.hand_over(screen.own, Claim(other["person"])))
    assert (room.lineup, room.view["people"][0]["wins"]) == ("AB", 1)


def test_a_sofa_player_who_is_removed_and_added_again_has_one_standing():
    room, a = room_with(1)
    for _ in range(2):
        bob = room.add_companion(a, "Bob")
        room.finish(0, 1)
        room.apply(room.room.part(bob))
    assert wins(room) == {"Bob": 2, "A": 0}


def test_people_who_share_a_name_are_told_apart_wherever_they_are_listed():
    room = room_with(0)[0]
    sams = [room.enter(name=name, browser=name) for name in ("Sam", "sam")]
    lines = [room.room.say(sam, "hi")[0] for sam in sams]
    room.finish(1, 0)
    labels = [line.author.label for line in lines]
    assert labels[0].casefold() != labels[1].casefold()
    assert labels == [each["label"] for each in room.view["people"]] == list(wins(room))


def test_no_two_labels_are_alike_whatever_people_call_themselves():
    people = [Person(f"{n}", name) for n, name in enumerate(["", "Sam", "Sam (Plum)"] * 200)]
    assert len({label.casefold() for label in labels_of(people).values()}) == len(people)


def test_a_big_screen_is_nobody_and_a_program_leads_only_a_room_with_no_person():
    room = room_with(0)[0]
    tv = room.enter_tv()
    assert [room.view[key] for key in ("crowd", "leader", "people")] == [0, None, []]
    assert (room.you(tv)["status"], room.you(tv)["actions"]) == ("", [])
    bot = room.enter(role=Role.PROGRAM)
    assert room.view["leader"] == bot.id
    person = room.enter(watch=True)
    assert room.view["leader"] == person.id
    with pytest.raises(Refusal, match="Only a person"):
        room.act(person, "leader", bot.id)


@pytest.mark.parametrize("sofa, lineup", [(False, "--------"), (True, "AS")])
def test_a_page_that_becomes_a_big_screen_keeps_only_those_who_were_sharing_it(sofa, lineup):
    room, a = room_with(1)
    if sofa:
        room.add_companion(a)
    room.arrive(Hello(a.screen.key, role=Role.BIG_SCREEN, ticket=a.screen.ticket))
    assert room.lineup == lineup


def test_one_of_two_at_a_big_screen_leaves_alone_and_is_spoken_of_by_name():
    room = room_with(0)[0]
    tv = room.enter_tv()
    bo = room.add_companion(tv, "Bo")
    room.act(bo, "seats", 2), room.add_companion(tv, "Cy")
    room.enter()
    room.act(bo, "leave", only=True)
    assert room.lineup == "ACy"
    room.finish(1, 0), room.act(bo, "queue", only=True)
    assert (room.notice(tv), room.lineup) == ("", "ABo Cy")
    room.finish(1, 0)
    assert room.notice(tv) == "Bo: You did not win, so you wait for a seat."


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


@pytest.mark.parametrize("key", ["", key_of("stranger")])
def test_a_lock_keeps_out_every_browser_that_has_not_been_in(key):
    room = room_with(0)[0]
    room.act(room.arrive(Hello()).own, "lock", True)
    with pytest.raises(Refusal, match="locked"):
        room.arrive(Hello(key))


def test_a_lock_does_not_keep_the_host_out():
    room, a = room_with(1)
    room.act(a, "lock", True)
    with pytest.raises(Refusal):
        room.arrive(Hello(key_of("H")))
    assert room.arrive(Hello(key_of("H"), is_host=True)).own in room.roster.members


def test_no_browser_can_take_an_id_of_anothers_that_the_game_has_forgotten():
    room, theirs = room_with(0)[0], f"{key_of('A')}/0123abcd"
    assert room.enter(browser="B", person=theirs).person.id.startswith(key_of("B"))
    assert room.enter(browser="A", person=theirs).person.id == theirs


def test_a_code_makes_one_browser_that_person_and_no_second():
    room, a = room_with(1)
    person, claim = a.person, Claim(code=room.room.directory.new_code(a.person))
    first, second = (room.arrive(Hello(key_of(browser), claim)) for browser in "XY")
    assert first.people() == [person] and second.own.person is not person


def test_a_tab_that_wakes_does_not_take_back_the_seat_from_a_fresh_one():
    room, a = room_with(1)
    old_ticket = a.screen.ticket
    room.drop(a)
    assert room.enter(name="A") is a
    assert room.arrive(Hello(key_of("A"), ticket=old_ticket)) is not a.screen
