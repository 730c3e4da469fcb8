// The page's JS core. test_core.py puts the core and the vectors in $SCRATCH.

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");
const { runInThisContext } = require("node:vm");

const read = (name) => readFileSync(`${process.env.SCRATCH}/${name}`, "utf8");
const { rules, format, plans, replays, arcade, released } = JSON.parse(read("vectors.json"));
runInThisContext(read("game.js"), { filename: "game.py" });

const linesOf = (text) => text.trim().split("\n");
const recordsOf = (text) => linesOf(text).map((line) => JSON.parse(line));
const open = (text) => parseReplay(text, format, rules);

test("the steering plan agrees with the server's", () => {
  for (const { inputs, steers } of plans) {
    const plan = new SteeringPlan(rules.input_backlog_ticks);
    for (const [steer, stamp] of inputs) plan.add(steer, stamp);
    assert.deepEqual(
      steers.map((_, tick) => plan.at(tick)),
      steers,
    );
  }
});

test("given every steer, each tick of prediction equals the server's, for every seat", () => {
  const foreseen = new Set();
  for (const text of [...replays, arcade]) {
    const records = recordsOf(text);
    const { known } = open(text).timeline;
    for (let start = 0; start + FURTHEST_GUESS < known.length; start++) {
      let guess = known[start];
      for (const truth of known.slice(start + 1, start + 1 + FURTHEST_GUESS)) {
        guess = predict(guess, records[truth.tick].inputs);
        const unknowable = ([kind]) => ["tag", "stuck", "bite", "refill"].includes(kind);
        // Ghosts in the house, and one just eaten, are routed by the server alone.
        const housebound = truth.status.home.some((until) => truth.tick <= until + 3);
        // At a junction past its route a ghost waits, so only the players' paths still hold.
        const routed = guess.ghosts.every(
          ({ route }, at) => route || truth.tick < guess.status.home[at],
        );
        const met = [...guess.events, ...truth.events].some(([kind]) =>
          ["caught", "ghost"].includes(kind),
        );
        if (truth.events.some(unknowable) || truth.status.lives === 0 || (!routed && met)) break;
        const tiles = ({ players }) => players.map(({ tile }) => tile);
        assert.deepEqual(tiles(guess), tiles(truth));
        assert.deepEqual(guess.dots, truth.dots);
        assert.deepEqual(guess.status.out, truth.status.out);
        assert.deepEqual(guess.status.scared, truth.status.scared);
        const places = ({ ghosts }) => ghosts.map(({ origin, tenths }) => [origin, tenths]);
        if (routed && !housebound) assert.deepEqual(places(guess), places(truth));
        for (const [kind] of guess.events) foreseen.add(kind);
      }
    }
  }
  assert.deepEqual([...foreseen].sort(), ["bonus", "dot", "ghost", "pellet"]);
});

test("past its route, a ghost follows the corridor, and waits at the next junction", () => {
  const board = new Board(["#######", "#    ##", "#### ##", "###   #", "#######"]);
  const after = (tenths) => advanceGhost(board, { origin: 8, tenths: 0, route: "R" }, tenths);
  assert.deepEqual(after(35), { origin: 11, tenths: 5, route: "D" });
  assert.deepEqual(after(90), { origin: 25, tenths: 0, route: "" });
  assert.deepEqual(advanceGhost(board, after(90), 10), after(90));
});

test("a ghost that a big player eats still catches the rival on the same tile", () => {
  const [start] = open(replays[0]).timeline.known;
  const board = new Board(["#######", "#     #", "### ###", "#1   2#", "#######"]);
  const status = { ...start.status, home: [0], out: [0, 0], safe: [0, 0], power: [99, 0] };
  const ghosts = [{ origin: 9, tenths: 0, route: "RR" }];
  const players = Array(2).fill({ tile: 10, score: 0, heading: "U", moved: false });
  const guess = predict({ ...start, board, tick: 50, status, ghosts, players }, ["stop", "stop"]);
  assert.deepEqual(guess.events, [["ghost", 0, 10, 0]]);
  assert.deepEqual(guess.status.out, [0, 81]);
});

test("a catch is foreseen in the tick in which a ghost reaches the end of its route", () => {
  const [start] = open(replays[0]).timeline.known;
  const board = new Board(["#######", "#     #", "### ###", "#1   2#", "#######"]);
  const status = { ...start.status, home: [0] };
  const ghosts = [{ origin: 9, tenths: 2, route: "R" }];
  const players = [{ tile: 10, score: 0, heading: "U", moved: true }];
  const guess = predict({ ...start, board, tick: 50, status, ghosts, players }, ["L"]);
  assert.deepEqual([guess.ghosts[0].route, guess.status.out[0]], ["", 51 + rules.out_ticks]);
});

test("ghosts are drawn at an even pace, with no stutter", () => {
  const { timeline } = open(replays[0]);
  const paces = new Set();
  for (let time = 40; time < 300; time += 0.25) {
    const [from, to] = [timeline.ghostPose(0, time), timeline.ghostPose(0, time + 0.25)];
    const distance = Math.abs(to.x - from.x) + Math.abs(to.y - from.y);
    if (distance > 0 && distance < 1) paces.add((distance * 4).toFixed(2));
  }
  assert.deepEqual([...paces].sort(), ["0.50", "0.80"]);
});

test("an Arcade replay seeks across its levels, each with its own maze and pace", () => {
  const { timeline } = open(arcade);
  const [first, last] = [timeline.scene(0), timeline.scene(1e6)];
  assert.ok(last.status.level > 2 && first.status.level === 1);
  assert.notDeepEqual(first.board.marks, last.board.marks);
  assert.ok(timeline.latest.rules.ghost_speed > timeline.known[0].rules.ghost_speed);
  const opening = timeline.known.find(({ status }) => status.level === 2);
  assert.deepEqual([opening.dots, opening.players[0].heading], [opening.board.dots, null]);
});

test("15 frames a second on every display", () => {
  for (const hertz of [30, 59.94, 60, 75, 120, 144, 240]) {
    const pacer = new FramePacer(rules.frame_rate);
    const frames = Array.from({ length: hertz * 20 }, (_, frame) => 5000 + (frame * 1000) / hertz);
    assert.ok(Math.abs(frames.filter((now) => pacer.isDue(now)).length - 300) <= 1, `${hertz} Hz`);
  }
});

/** A seated Live that has had the first `ticks` frames on time, tick 0 at 0 ms. */
function liveAfter(ticks, roundTrip) {
  const records = recordsOf(replays[0]);
  const clock = new Clock(rules.tick_ms);
  clock.noteRoundTrip(roundTrip);
  const live = new Live(new Timeline(records[0], rules, [0]), clock, 0);
  for (let tick = 1; tick <= ticks; tick++) live.receive(records[tick].state, tick * 100);
  return { live, records };
}

test("an input reaches the server before its tick, and alters nothing already drawn", () => {
  for (const roundTrip of [0, 80, 150, 300]) {
    for (let phase = 0; phase < 100; phase += 7) {
      const { live } = liveAfter(20, roundTrip);
      const { time } = live.view(2000 + phase).scene;
      const now = 2000 + phase + 66;
      const stamp = live.steer(0, "R", now);
      assert.ok(stamp * 100 >= now + roundTrip + 30);
      assert.ok(stamp - 1 > time);
    }
  }
});

test("after a minute hidden the present is drawn at once, in silence", () => {
  const { live, records } = liveAfter(20, 0);
  live.view(2000);
  for (let tick = 21; tick <= 620; tick++) live.receive(records[tick].state, tick * 100);
  const { scene, cues } = live.view(62000);
  assert.ok(Math.abs(scene.time - 620) < 1);
  assert.ok(cues.heard.length + cues.shown.length < 30);
});

test("points are shown only once confirmed, and two ghosts in one tick are shown twice", () => {
  const { live, records } = liveAfter(20, 150);
  const { timeline } = live;
  timeline.freshEvents(20);
  const ghost = ["ghost", 0, 33, 20];
  timeline.stateAt(21).events.push(ghost);
  const guessed = timeline.freshEvents(22);
  assert.deepEqual([guessed.heard.includes(ghost), guessed.shown], [true, []]);
  timeline.add([...records[21].state.slice(0, 3), [], { events: [ghost, ghost] }]);
  assert.deepEqual(timeline.freshEvents(21), { heard: [], shown: [ghost, ghost] });
});

test("a guessed catch stops the player, and is shown only once confirmed", () => {
  const records = recordsOf(replays.find((text) => text.includes('["caught",0')));
  const caught = records.findIndex((record) => JSON.stringify(record).includes('["caught",0'));
  const timeline = new Timeline(records[0], rules, [0]);
  for (const { state } of records.slice(1, caught)) timeline.add(state);
  timeline.steer(0, records[caught].inputs[0], caught);
  const { moving, outFor } = timeline.playerPose(0, caught + 1.5);
  assert.deepEqual([moving, outFor], [false, null]);
  timeline.add(records[caught].state);
  assert.equal(timeline.playerPose(0, caught + 1.5).outFor, 1.5);
});

/** A duel in which nobody has moved by tick 20. Player 2 is in the bottom right corner. */
function stillDuel(mode = "classic", roundTrip = 150, bot = false) {
  const [header] = recordsOf(replays.find((text) => text.includes(`"mode":"${mode}"`)));
  const players = [{ bot: false }, { bot }];
  const clock = new Clock(rules.tick_ms);
  clock.noteRoundTrip(roundTrip);
  const live = new Live(new Timeline({ ...header, players }, rules, [0]), clock, 0);
  const frameAt = (tick) => [tick, header.state[1], header.state[2], []];
  for (let tick = 1; tick <= 20; tick++) live.receive(frameAt(tick), tick * 100);
  return { live, frameAt };
}

test("a rival moves, and eats, from the tick of a relayed steer and before any frame says so", () => {
  const { timeline } = stillDuel().live;
  timeline.steer(1, "L", 22);
  const corner = timeline.latest.players[1].tile;
  const xs = [21, 22, 23].map((time) => timeline.scene(time).players[1].x);
  assert.deepEqual(xs, [29, 28, 27]);
  assert.deepEqual([timeline.latest.dots[corner - 1], timeline.scene(22).dots[corner - 1]], [1, 0]);
});

test("a steer that comes late is eased in, and never by a leap", () => {
  const { live } = stillDuel("classic", 600);
  const { time } = live.view(2000).scene;
  live.revise(() => live.timeline.steer(1, "L", 21));
  const xs = [2000, 2066, 2133].map((now) => live.view(now).scene.players[1].x);
  assert.ok(time > 25 && xs[0] === 29 && xs[2] < xs[1] && xs[0] - xs[1] < 2.5, `${xs}`);
});

test("a wrong guess is eased through a tunnel, and not across the maze", () => {
  const { live, frameAt } = stillDuel();
  const { width, marks } = live.timeline.latest.board;
  const mouth = marks.findIndex((mark, tile) => tile % width === 0 && mark !== "#");
  const rivalAt = (tick, tile) => frameAt(tick).with(1, frameAt(tick)[1].with(2, tile));
  live.receive(rivalAt(21, mouth), 2100);
  live.view(2300);
  live.receive(rivalAt(22, mouth + width - 1), 2300);
  assert.deepEqual(live.errors[1], { x: 1, y: 0 });
});

test("a ghost eases out of a wrong guess too", () => {
  const { live, frameAt } = stillDuel();
  const before = live.view(2100).scene.ghosts[0];
  const frame = frameAt(21);
  live.receive(frame.with(2, frame[2].with(0, frame[2][0] + 1)), 2100);
  const after = live.view(2100).scene.ghosts[0];
  assert.ok(Math.hypot(after.x - before.x, after.y - before.y) < 1e-9);
});

test("a CPU is guessed along its corridor, and no further than the next junction", () => {
  const board = new Board(["#######", "#    ##", "#### ##", "###   #", "#######"]);
  const timers = Object.fromEntries(TIMERS.map((timer) => [timer, [0]]));
  const players = [{ tile: 9, score: 0, heading: "R", moved: true }];
  let state = { board, rules, tick: 1, status: timers, players, ghosts: [], dots: board.dots };
  const tiles = [1, 2, 3, 4, 5].map(() => {
    state = predict(state, [undefined]);
    return state.players[0].tile;
  });
  assert.deepEqual(tiles, [10, 11, 18, 25, 25]);
});

test("after a pause, play sets off from the tick at which it stopped", () => {
  const { live, frameAt } = stillDuel();
  live.notePause("player", 0, 2050);
  assert.equal(live.view(5000).scene.time, 20);
  live.notePause("resuming", 1, 6000);
  const times = [];
  for (let now = 6000; now <= 7300; now += 50) {
    if (now >= 7000 && now % 100 === 0) live.receive(frameAt(21 + (now - 7000) / 100), now);
    times.push(live.view(now).scene.time);
  }
  const strides = times.slice(1).map((time, at) => time - times[at]);
  assert.ok(times[0] === 20 && times.at(-1) > 25, `${times}`);
  assert.ok(
    strides.every((stride) => stride >= 0 && stride < 0.51),
    `${strides}`,
  );
});

test("an eaten ghost's eyes set off from where it was, and are home within a second", () => {
  const { timeline } = open(replays.find((text) => text.includes('["ghost",')));
  const { tick, events } = timeline.known.find((it) =>
    it.events.some(([kind]) => kind === "ghost"),
  );
  const meal = timeline.latest.board.point(events.find(([kind]) => kind === "ghost")[2]);
  const flights = (time) => timeline.scene(time).ghosts.flatMap(({ eaten }) => eaten ?? []);
  const [{ x, y, progress }] = flights(tick);
  assert.ok(progress === 0 && Math.hypot(x - meal.x, y - meal.y) <= 2);
  assert.deepEqual(flights(tick - 0.1), []);
  assert.ok(flights(tick + 10).every((other) => other.x !== x || other.y !== y));
});

test("a key shows at once, before its turn is possible", () => {
  const { live } = stillDuel();
  live.steer(0, "U", 2000);
  const { moving, aim } = live.view(2001).scene.players[0];
  assert.deepEqual([moving, aim], [false, "U"]);
});

test("a pad that shows no maze stamps nothing", () => {
  const { live } = stillDuel();
  live.isShown = false;
  assert.equal(live.steer(0, "R", 2000), undefined);
});

test("through a stall the picture waits, then recovers", () => {
  const { live, records } = liveAfter(20, 150);
  assert.equal(live.view(3500).scene.time, 28);
  for (let tick = 21; tick <= 40; tick++) {
    live.receive(records[tick].state, Math.max(tick * 100, 3500));
  }
  const lead = live.view(4000).scene.time - 40;
  assert.ok(lead > 1 && lead < 3);
});

test("when a slow link turns fast, the picture waits for the clock and never runs backwards", () => {
  const { live, frameAt } = stillDuel("classic", 600);
  const times = [live.view(2000).scene.time];
  for (const ms of [0, 0]) live.clock.noteRoundTrip(ms);
  for (let tick = 21; tick <= 30; tick++) {
    live.receive(frameAt(tick), tick * 100);
    times.push(live.view(tick * 100).scene.time);
  }
  assert.deepEqual(times.map(Math.round), [26, 26, 26, 26, 26, 26, 26, 27, 28, 29, 30]);
});

function steersFrom(script) {
  const steers = [];
  script(new Controls((steer) => steers.push(steer)));
  return steers;
}

test("the newest held key wins, and letting go stops", () => {
  const steers = steersFrom((controls) => {
    controls.press("d", "R");
    controls.press("w", "U");
    controls.press("d", "R"); // the keyboard's auto-repeat
    controls.release("w", false, 0);
    controls.release("d", false, 0);
  });
  assert.deepEqual(steers, ["R", "U", "R", "stop"]);
});

test("a swipe keeps going, but its turn is forgotten within a second", () => {
  const steers = steersFrom((controls) => {
    controls.press("finger", "U");
    controls.release("finger", true, 0);
    controls.update(400);
    assert.equal(controls.steer, "U");
    controls.update(600);
  });
  assert.deepEqual(steers, ["U", "onward"]);
});

test("a swipe made while the player cannot move is kept until they can", () => {
  steersFrom((controls) => {
    controls.press("finger", "U");
    controls.release("finger", true, 0);
    controls.update(3000, true);
    controls.update(3400);
    assert.equal(controls.steer, "U");
  });
});

test("an axis at rest off centre is ignored until it moves", () => {
  const reader = new PadReader([0, -1]);
  assert.deepEqual(reader.ways({ axes: [0, -1], mapping: "" }, []), []);
  assert.deepEqual(reader.ways({ axes: [0, 1], mapping: "" }, []), ["D"]);
});

test("the d-pad of a pad with no standard mapping steers", () => {
  const withHat = (hat) => ({ axes: [...Array(9).fill(0), hat], mapping: "" });
  const hat = new PadReader(withHat(9 / 7).axes);
  const ways = [-1, -3 / 7, 1 / 7, 5 / 7, 9 / 7].map((at) => hat.ways(withHat(at), []).join(""));
  assert.deepEqual(ways, ["U", "R", "D", "L", ""]);
  const axes = new PadReader([0, 0, -1, 0, 0, -1, 0, 0]);
  assert.deepEqual(axes.ways({ axes: [0, 0, -1, 0, 0, -1, -1, 0], mapping: "" }, []), ["L"]);
});

test("a replay opens as released, and as editors re-save it", () => {
  for (const text of [released, `\ufeff${released.replaceAll("\n", "\r\n\r\n")}`]) {
    const { timeline, result } = open(text);
    assert.deepEqual(timeline.scene(1e6).scores, result.scores);
  }
});

test("a file that is not a whole replay says why", () => {
  const lines = linesOf(released);
  assert.throws(() => open(""), /not a Pac-Man Duel replay/);
  assert.throws(() => open('{"a": 1}'), /not a Pac-Man Duel replay/);
  assert.throws(() => open(Buffer.from(`\ufeff${released}`, "utf16le").toString()), /UTF-16/);
  assert.throws(() => open(released.slice(0, 200)), /cut short/);
  assert.throws(() => open(released.slice(0, 4000)), /cut short/);
  assert.throws(() => open(released.replace('"version":1', '"version":2')), /newer/);
  assert.throws(() => open(lines.with(5, "[]").join("\n")), /line 6/);
});

test("a replay brings no pictures, whatever it says", () => {
  const { timeline } = open(released.replace('"version":1', '"version":1,"pictures":5'));
  assert.deepEqual(timeline.setup.pictures, []);
});

test("a mangled replay is refused with a message, or can be drawn", () => {
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const junk = [null, -1, 1e9, 0.5, "", "x", "U", [], {}, [[]], [null], true];
  const mangle = (value) => {
    const keys = Object.keys(typeof value === "object" && value ? value : {});
    if (!keys.length || random(6) === 0) return junk[random(junk.length)];
    const key = keys[random(keys.length)];
    return Object.assign(value, { [key]: mangle(value[key]) });
  };
  let refused = 0;
  for (let attempt = 0; attempt < 1500; attempt++) {
    const records = recordsOf(released);
    const line = random(2) ? 0 : random(records.length);
    records[line] = mangle(records[line]);
    let timeline;
    try {
      timeline = open(records.map((record) => JSON.stringify(record)).join("\n")).timeline;
    } catch (error) {
      assert.match(error.message, /^That /, error.stack);
      refused++;
      continue;
    }
    for (const time of [line - 0.5, line + 0.5]) timeline.scene(time);
    timeline.freshEvents(line);
    timeline.latest.board.outlines(0.3);
  }
  assert.ok(refused > 500 && refused < 1500);
});
