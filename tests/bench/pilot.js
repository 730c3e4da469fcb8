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
  const SIGHT_TILES = 8;
  const ALERTNESS = 0.3; // the chance to react in each frame, which takes a person about 200 ms
  const log = { frames: [], keys: [] };
  let [plan, busyUntil, purpose] = [null, 0, ""];
  window.takeLog = () =>
    Object.fromEntries(Object.entries(log).map(([name, list]) => [name, list.splice(0)]));

  if (plain) {
    // The baseline: everything is drawn between frames already received, and nothing is stamped.
    Live.prototype.timeAt = function (now) {
      return Math.min(this.clock.read(now).behind, this.timeline.latest.tick);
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

  /** The tiles of those whom the player should chase, and of those who chase it. */
  function chase({ board, players, status }, me) {
    const isAble = (pose) => pose.outFor === null && !pose.safe;
    const hunts = (one, other) =>
      isAble(other) && (players[status.it] === one || (one.bigFor > 0 && other.bigFor <= 0));
    const others = players.filter((other) => other !== me);
    const tiles = (test) => others.filter(test).map((other) => tileOf(board, other));
    return { prey: tiles((it) => hunts(me, it)), hunters: tiles((it) => hunts(it, me)) };
  }

  function chooseWay(scene, me, tile) {
    const { board, pellets } = scene;
    const { prey, hunters } = chase(scene, me);
    // In Brawl the two take turns to go for pellets, as nobody is bitten while both are big.
    const isBrawl = app.view.room.mode === "brawl";
    const hasTurn = Math.floor(scene.time / 300 + scene.players.indexOf(me)) % 2;
    const shunned = isBrawl && !hasTurn ? [...hunters, ...pellets] : hunters;
    const danger = board.wayTowards(tile, shunned, SIGHT_TILES);
    const onward = exits(board, tile).filter((way) => way !== opposite(me.way));
    const ways = onward.length > 1 ? onward.filter((way) => way !== danger) : onward;
    const keen = prey.length || (isBrawl ? hasTurn : Math.random() < 0.25);
    const direct = keen && board.wayTowards(tile, prey.length ? prey : pellets, 99);
    return ways.includes(direct) ? direct : pick(ways);
  }

  /** Whether its prey is behind it, or a hunter is just ahead. */
  function mustTurnBack(scene, me) {
    const { prey, hunters } = chase(scene, me);
    const wayTo = (tiles, reach) => scene.board.wayTowards(tileOf(scene.board, me), tiles, reach);
    return wayTo(prey, SIGHT_TILES) === opposite(me.way) || wayTo(hunters, 4) === me.way;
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
    if (mustTurnBack(scene, me) && Math.random() < ALERTNESS)
      return press(opposite(me.way), "chase", 3);
    const sideways = (way) => way !== me.way && way !== opposite(me.way);
    const { tile, distance } = lookAhead(board, me, (tile) => exits(board, tile).some(sideways));
    const hunting = chase(scene, me).prey.length > 0;
    const idle = distance > 2 && !hunting;
    if (idle && Math.random() < 0.06) return press(opposite(me.way), "reverse", 2.5);
    if (plan?.tile !== tile || plan.from !== me.way) {
      const within = hunting ? 1.7 : 0.67 + KEYING_RANGE * Math.random();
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
      it: status.it,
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
