// Plays from what is drawn, as a person does, and logs every frame and key for lag.py.
// It only asks for keys: `pressKey` makes the browser receive real ones, a random moment later.

(plain) => {
  const LETTERS = { U: "w", R: "d", D: "s", L: "a" };
  const opposite = (way) => WAYS[(WAYS.indexOf(way) + 2) % 4];
  const pick = (list) => list[Math.floor(Math.random() * list.length)];
  const wallClock = () => performance.timeOrigin + performance.now();
  const timeline = () => app.session.live?.timeline;
  // The plain page must key far earlier, so its pilot tries a wider range of distances.
  const KEYING_RANGE = plain ? 4.5 : 1;
  const log = { frames: [], keys: [] };
  let [plan, busyUntil, purpose] = [null, 0, ""];
  window.takeLog = () =>
    Object.fromEntries(Object.entries(log).map(([name, list]) => [name, list.splice(0)]));

  if (plain) {
    // The baseline: everything is drawn between frames already received, and nothing is stamped.
    Live.prototype.times = function (now) {
      const time = Math.min(this.clock.read(now).behind, this.timeline.latest.tick);
      return { time, rivalTime: time };
    };
    Live.prototype.steer = () => undefined;
  }

  const curse = () => app.stage.painter.scene.status.curse ?? WAYS.join("");
  const exits = (board, tile) => WAYS.filter((way) => board.isOpen(tile, way));
  const tileOf = (board, { x, y }) =>
    Math.round(y) * board.width + ((Math.round(x) + board.width) % board.width);

  /** The first tile ahead that passes `wanted`, or the last before a wall. A tunnel may have none. */
  function lookAhead(board, { x, y, way }, wanted) {
    const round = "RD".includes(way) ? Math.ceil : Math.floor;
    const next = "LR".includes(way) ? { x: round(x), y } : { x, y: round(y) };
    let [tile, distance] = [tileOf(board, next), Math.abs(next.x - x) + Math.abs(next.y - y)];
    while (distance < board.width && board.isOpen(tile, way) && !wanted(tile)) {
      tile = board.neighbour(tile, way);
      distance++;
    }
    return { tile, distance, through: board.isOpen(tile, way) };
  }

  function press(way, why, ticks) {
    busyUntil = performance.now() + (plain ? 2 * ticks : ticks) * timeline().latest.rules.tick_ms;
    purpose = why;
    setTimeout(() => pressKey(LETTERS[WAYS[curse().indexOf(way)]]), Math.random() * 50);
  }

  /** Whether a dangerous ghost is coming head on, two or three steps from meeting. */
  function mustDodge({ board, ghosts }, me) {
    const oncoming = ghosts.filter(
      ({ way, scaredFor }) => way === opposite(me.way) && scaredFor <= 0,
    );
    const tiles = oncoming.map((ghost) => tileOf(board, ghost));
    const { tile, distance } = lookAhead(board, me, (tile) => tiles.includes(tile));
    return !me.safe && me.bigFor <= 0 && tiles.includes(tile) && distance > 2 && distance < 4.5;
  }

  function chooseWay({ board, players, pellets }, me, tile) {
    const ways = exits(board, tile).filter((way) => way !== opposite(me.way));
    const prey = players.filter((other) => other !== me && me.bigFor > 0);
    const goals = prey.length ? prey.map((other) => tileOf(board, other)) : pellets;
    const keen = prey.length || Math.random() < (app.view.room.mode === "brawl" ? 0.7 : 0.25);
    const direct = keen && board.wayTowards(tile, goals, 99);
    return ways.includes(direct) ? direct : pick(ways);
  }

  function steer(scene, me) {
    const { board } = scene;
    if (me.outFor !== null || performance.now() < busyUntil) return;
    if (!me.moving) {
      const stumbling = isHunted(
        timeline().latest.rules,
        scene.status,
        scene.time,
        scene.players.indexOf(me),
      );
      const here = tileOf(board, me);
      if (!(stumbling && board.isOpen(here, me.way)))
        press(chooseWay(scene, me, here) ?? "R", "start", 3);
      return;
    }
    if (mustDodge(scene, me) && Math.random() < 0.6) return press(opposite(me.way), "dodge", 3);
    const sideways = (way) => way !== me.way && way !== opposite(me.way);
    const { tile, distance } = lookAhead(board, me, (tile) => exits(board, tile).some(sideways));
    const idle = distance > 2 && me.bigFor <= 0;
    if (idle && Math.random() < 0.06) return press(opposite(me.way), "reverse", 2.5);
    if (plan?.tile !== tile || plan.from !== me.way) {
      const within = me.bigFor > 0 ? 1.7 : 0.67 + KEYING_RANGE * Math.random();
      plan = { tile, way: chooseWay(scene, me, tile), from: me.way, within };
    }
    if (plan.way && plan.way !== me.way && distance <= plan.within) press(plan.way, "turn", 1.9);
  }

  /** The dots drawn on the player's tile, and up to two steps from it. */
  function dotsNear({ board, dots }, me) {
    const around = (tile) => [tile, ...exits(board, tile).map((way) => board.neighbour(tile, way))];
    return [...new Set(around(tileOf(board, me)).flatMap(around))].filter((tile) => dots[tile]);
  }

  const { draw } = Painter.prototype;
  Painter.prototype.draw = function (scene) {
    draw.call(this, scene);
    const [seat] = timeline()?.seats ?? [];
    if (scene.time < 0) takeLog(); // the last round's final frames may trail its result
    if (seat === undefined || !app.view.running || scene.time < 0) return;
    const { time, players, ghosts, status } = scene;
    const me = players[seat];
    log.frames.push({
      at: wallClock(),
      time,
      heard: timeline().latest.tick,
      me,
      players,
      ghosts,
      dots: dotsNear(scene, me),
      stopped: time < status.out[seat] ? status.out[seat] : null,
    });
    steer(scene, me);
  };

  addEventListener("keydown", ({ code, repeat }) => {
    const frame = log.frames.at(-1);
    if (!frame || repeat) return;
    const { board } = app.stage.painter;
    const way = curse()[KEY_SETS.WASD.indexOf(code)];
    const junction = lookAhead(board, frame.me, (tile) => board.isOpen(tile, way));
    log.keys.push({ at: wallClock(), way, purpose, frame: log.frames.length - 1, ...junction });
  });
};
