"""The sounds, rendered offline, and when the theme is heard."""

from browsers import TUNES
from harness import NO_GHOSTS, ranked, until

RENDER = """async ([cues, volume]) => {
  const audio = new OfflineAudioContext(1, 5 * 44100, 44100);
  const output = outputOf(audio);
  for (const [name, at] of cues) playTune(output, name, volume, { at: 0.5 + at });
  const samples = (await audio.startRendering()).getChannelData(0).map(Math.abs);
  return [samples.reduce((a, b) => Math.max(a, b)), samples.filter((it) => it > 0.01).length];
}"""
EVENTS = ["dot", "bonus", "pellet", "ghost", "caught", "bite", "refill", "lead", "chase", "urgent"]
LOUDEST = 1.5  # the end of the volume's slider


def test_every_sound_is_audible_and_none_is_loud(serve, visit):
    tab = visit(serve().url)
    names = tab.js("Object.keys(TUNES)")
    assert {*EVENTS, "start", "win", "lose", "theme"} <= set(names)
    for name in names:
        peak, audible_samples = tab.js(RENDER, [[[name, 0]], 1])
        assert 0.04 < peak < 0.35 and audible_samples > 0.04 * 44100, name


def test_nothing_clips_when_eight_players_do_everything_at_once_at_full_volume(serve, visit):
    cues = [[name, tick / 10] for name in EVENTS for _ in range(8) for tick in range(3)]
    peak, _ = visit(serve().url).js(RENDER, [cues, LOUDEST])
    assert 0.25 < peak < 1


def test_the_lobby_the_countdown_and_the_podium_share_the_theme(serve, visit):
    server = serve("--seed", 3, rules=NO_GHOSTS | ranked(1))
    tab = visit(server.url, script=TUNES)
    server.join(), tab.play_one_round_series(), tab.page.keyboard.down("d"), tab.click("Ready")
    until(lambda: "champion" in tab.js("tunes.flat()"))
    bars = ["count3", "count2", "count1", "start"]
    heard = [name for name, *_ in tab.js("tunes") if name in ("theme", *bars, "champion")]
    assert heard == ["theme", *bars, "champion"]
    notes = tab.js(
        "Object.fromEntries(Object.entries(TUNES).map(([it, { notes }]) => [it, notes]))"
    )
    theme = [note for bar in bars for note in notes[bar]]
    assert notes["theme"] == theme == notes["champion"][: len(theme)]
