// Plays from what is drawn, as a person does, and logs every frame and key for lag.py to judge.
// It only asks for keys: `pressKey` makes the browser receive real ones, a random moment later.

(plain) => {
  const LETTERS = { U: "w", R: "d", D: "s", L: "a" };
  const opposite = (way) => WAYS[(WAYS.indexOf(way) + 2) % 4];
  const pick = (list) => list[Math.floor(Math.random() * list.length)];
  const wallClock = () => performance.timeOrigin + performance.now();
  const log = { frames: [], keys: [] };
  let [plan, busyUntil] = [null, 0];
  window.takeLog = () => ({ frames: log.frames.splice(0), keys: log.keys.splice(0) });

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

  function towardsPellet(board, tile, ways, pellets) {
    const queue = ways.map((way) => [board.neighbour(tile, way), way]);
    const seen = new Set([tile]);
    for (const [at, first] of queue) {
      if (pellets.includes(at)) return first;
      if (seen.has(at)) continue;
      seen.add(at);
      queue.push(...exits(board, at).map((way) => [board.neighbour(at, way), first]));
    }
    return pick(ways);
  }

  /** The first tile ahead that passes `wanted`, or the last before a wall. */
  function lookAhead(board, { x, y, way }, wanted) {
    const round = "RD".includes(way) ? Math.ceil : Math.floor;
    const [column, row] = "LR".includes(way)
      ? [round(x), Math.round(y)]
      : [Math.round(x), round(y)];
    let distance = Math.abs(column - x) + Math.abs(row - y);
    let tile = row * board.width + ((column + board.width) % board.width);
    while (board.isOpen(tile, way) && !wanted(tile, distance)) {
      tile = board.neighbour(tile, way);
      distance++;
    }
    return { tile, distance };
  }

  function press(way, purpose, ticks) {
    busyUntil = performance.now() + ticks * RULES.tick_ms;
    window.purpose = purpose;
    setTimeout(() => pressKey(LETTERS[WAYS[curse().indexOf(way)]]), Math.random() * 60);
  }

  function steer(board, pose, scene) {
    if (pose.outFor !== null || performance.now() < busyUntil) return;
    if (!pose.moving) {
      const tile = Math.round(pose.y) * board.width + Math.round(pose.x);
      return press(pick(exits(board, tile)) ?? "R", "start", plain ? 5 : 3);
    }
    const sideways = (way) => way !== pose.way && way !== opposite(pose.way);
    const isJunction = (tile, distance) => distance >= 0.5 && exits(board, tile).some(sideways);
    const { tile, distance } = lookAhead(board, pose, isJunction);
    if (distance > 2 && Math.random() < 0.06)
      return press(opposite(pose.way), "reverse", plain ? 5 : 2.5);
    if (plan?.tile !== tile || plan.from !== pose.way) {
      const ways = exits(board, tile).filter((way) => way !== opposite(pose.way));
      const way =
        Math.random() < 0.25 ? towardsPellet(board, tile, ways, scene.pellets) : pick(ways);
      plan = { tile, way, from: pose.way, within: 1.17 + Math.random() / 3 };
    }
    if (plan.way && plan.way !== pose.way && distance <= plan.within) press(plan.way, "turn", 1.9);
  }

  const draw = Painter.prototype.draw;
  Painter.prototype.draw = function (scene) {
    draw.call(this, scene);
    const { board, seat } = app.live.timeline;
    if (scene.time < 0) takeLog(); // the last round's final frames may trail its result
    if (app.live.ended || scene.time < 0 || seat === WATCHER) return;
    const me = scene.players[seat];
    log.frames.push({ at: wallClock(), time: scene.time, me, ghosts: scene.ghosts });
    steer(board, me, scene);
  };

  addEventListener("keydown", ({ code }) => {
    const frame = log.frames.at(-1);
    if (!frame) return;
    const { board } = app.live.timeline;
    const way = curse()[WAYS.indexOf(KEYS[code])];
    const junction = lookAhead(board, frame.me, (tile) => board.isOpen(tile, way));
    log.keys.push({ at: wallClock(), way, purpose, frame: log.frames.length - 1, ...junction });
  });
};
