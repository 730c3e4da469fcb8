"""People, and the screens that they are at."""

import pytest

import game
from game import (
    AWAY,
    MAX_BROWSERS,
    Claim,
    Dismiss,
    Hello,
    Person,
    Refusal,
    labels_of,
    people_view,
)
from rooms import Driver, key_of, room_with


def wins(room):
    return {standing["label"]: standing["wins"] for standing in room.view["standings"]}


def test_a_hello_means_the_person_that_it_names_by_id_or_by_name():
    room, ann = room_with(1)
    for claim in (Claim(ann.person.id, "ignored"), Claim(name="A"), Claim("any", "Renamed since")):
        room.close_tab(ann)
        assert (room.arrive(Hello(key_of("A"), claim)).own, ann.label) == (ann, "A")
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
        room.hand_over(a, Claim("new", "C"))
    room.finish(9, 0)
    room.hand_over(a, Claim("new", "C"))
    assert (room.lineup, room.view["leader"], wins(room)) == ("CB", 3, {"A": 1, "B": 0})
    assert room.you(screen)["screen"] == "lobby"
    other = people_view(room.room, screen, room.people)["others"][0]
    room.hand_over(screen.own, Claim(other["person"]))
    assert (room.lineup, room.view["people"][0]["wins"]) == ("AB", 1)


def test_people_who_share_a_name_are_told_apart_wherever_they_are_listed():
    room = room_with(0)[0]
    sams = [room.enter(name=name, browser=name) for name in ("Sam", "sam")]
    for sam, fruit in zip(sams, ("Fig", "Plum"), strict=True):  # drawn by lot, they could be alike
        sam.person.nickname = "Jolly", fruit
    lines = [room.room.say(sam, "hi")[0] for sam in sams]
    room.finish(1, 0)
    labels = [line.author.label for line in lines]
    assert labels == ["Sam (Fig)", "sam (Plum)"]
    assert labels == [each["label"] for each in room.view["people"]] == list(wins(room))


def test_no_two_labels_are_alike_whatever_people_call_themselves():
    people = [Person(f"{n}", name) for n, name in enumerate(["", "Sam", "Sam (Plum)"] * 200)]
    assert len({label.casefold() for label in labels_of(people).values()}) == len(people)


def test_an_id_says_nothing_of_its_browser_and_what_others_see_says_nothing_of_the_id():
    room, a = room_with(1)
    one, other = a.person, room.add_companion(a).person
    texts = [key_of("A"), one.id, other.id, one.public_id, other.public_id]
    assert len({text[:6] for text in texts}) == 5
    assert one.id not in str(room.view)


def test_a_ticket_is_good_only_with_the_token_that_got_it():
    room, a = room_with(1)
    thief = room.arrive(Hello(key_of("thief"), Claim(a.person.id), ticket=a.screen.ticket))
    assert (thief is a.screen, thief.own.person is a.person, a.here) == (False, False, True)


def test_a_code_makes_one_browser_that_person_and_no_second():
    room, a = room_with(1)
    person, claim = a.person, Claim(code=room.people.link_for(a.person))
    first, second = (room.arrive(Hello(key_of(browser), claim)) for browser in "XY")
    assert first.people() == [person] and second.own.person is not person


def test_a_link_is_the_same_until_it_has_been_used():
    room, a = room_with(1)
    code = room.people.link_for(a.person)
    assert room.people.link_for(a.person) == code
    assert room.people.follow_link(key_of("X"), code) is a.person
    assert room.people.link_for(a.person) != code


def test_a_tab_that_wakes_does_not_take_back_the_seat_from_a_fresh_one():
    room, a = room_with(1)
    old_ticket = a.screen.ticket
    room.drop(a)
    assert room.enter(name="A") is a
    assert room.arrive(Hello(key_of("A"), ticket=old_ticket)) is not a.screen


def link_of(room, member):
    return Claim(code=room.people.link_for(member.person))


def test_only_whoever_opens_their_link_leaves_a_shared_page():
    room, a = room_with(1)
    laptop, mate = a.screen, room.add_companion(a)
    phone, effects = room.admit(Hello(key_of("phone"), link_of(room, a)))
    assert (phone.own, laptop.own, laptop.here, room.lineup) == (a, mate, True, "AS")
    assert not any(isinstance(effect, Dismiss) for effect in effects)
    room.arrive(Hello(laptop.key, Claim(a.person.id), ticket=laptop.ticket))
    assert (laptop.members, a.screen) == ([mate], phone)


def test_a_new_tab_takes_over_a_hidden_one_and_a_hidden_one_takes_over_nothing():
    room, a = room_with(1)
    claim, ticket = Claim(a.person.id), a.screen.ticket
    room.attend(a, AWAY)
    assert (room.arrive(Hello(key_of("A"), claim)).own, room.lineup) == (a, "A-")
    with pytest.raises(Refusal, match="another tab"):
        room.room.arrive(Hello(key_of("A"), claim, ticket=ticket, attention=AWAY), a.person)


def test_only_so_many_browsers_may_be_one_person():
    room, a = room_with(1)
    for number in range(MAX_BROWSERS + 5):
        room.meet(f"key {number}", link_of(room, a))
    assert len(room.people.by_browser) == len(room.people.browsers_of[a.person]) == MAX_BROWSERS


def test_whoever_has_not_played_is_kept_only_while_a_room_or_a_link_has_them():
    room, a, b, c, d = room_with(4)
    room.people.count_round(a.person, 20261231), link_of(room, b)
    room.people.keep_only([c.person])
    assert set(room.people.by_id.values()) == {a.person, b.person, c.person}
    assert d.screen.key not in room.people.by_browser


def test_everyone_gets_a_mark_of_their_own_which_no_later_arrival_changes():
    names = ["sam", "Sue", "Sam B", "Bo (Fig)", "Bo (Fig) 2", "🙂", "Яна", "S", "()"]
    marks = game.marks_of(names)
    assert list(marks.values()) == ["S", "SU", "SB", "B", "B2", "🙂", "Я", "S2", "("]
    assert game.marks_of(names[:3]).items() < marks.items()


def test_a_mark_lasts_the_evening_in_a_room_that_remembers_the_last():
    room = Driver()
    room.enter(name="Mum"), room.enter(name="Max"), room.finish(1, 0)
    room = room.restarted()
    room.enter(name="Max"), room.enter(name="Mum")
    before = [each["mark"] for each in room.view["people"]]
    room.finish(1, 0)
    assert before == [each["mark"] for each in room.view["people"]] == ["M", "MM"]
