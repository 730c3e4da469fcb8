// Shows one game: the maze, the scores, and what its bots printed.

/**
 * @typedef {{tick: number, name: string, text: string}} PrintedLine
 * @typedef {object} SavedGame
 * @property {string[]} [players] By seat. Without these two, the replay's own words are used.
 * @property {string} [summary]
 * @property {string} replay Gzipped, in base64.
 * @property {string[]} [winners]
 * @property {PrintedLine[] | null} [prints]
 * @typedef {{title?: string, onEnd?: () => void, onClose?: () => void}} Occasion
 * @typedef {Occasion & {game: SavedGame, timeline: Timeline, verdict: string, points: Markup,
 *   time: number, paused: boolean}} Showing
 * @typedef {Partial<Record<string, [number, number]>>} Breakdown Each kind's times and points.
 */

const LONGEST_FRAME_MS = 250; // a hidden tab resumes where it was
const PRINTED_LINES_SHOWN = 200;
const MOST_SEATS_WITH_TIMES = 3; // the table of a larger game has room only for points

/** @type {(name: string) => Markup} Any name stays text, and keeps its direction to itself. */
const nameMarkup = (name) => h("bdi.name", { title: name, translate: "no" }, name);

/** @type {(id: string, text: string) => void} */
const showText = (id, text) => render($(id), [text && h("span", text)]);

/** @type {(id: string, rows: unknown[]) => void} The style sheet sizes rows by their number. */
function sizeFor(id, rows) {
  $(id).style.setProperty("--rows", String(rows.length));
}

/** @type {(packed: string) => Promise<string>} */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (byte) => byte.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

/** @type {(seconds: number) => string} */
const clockText = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

/** @type {(timeline: Timeline, tick: number) => void} Arcade has lives in place of a clock. */
function drawClock(timeline, tick) {
  const { level, lives } = timeline.scene(tick).status;
  const seconds = secondsOf(timeline.setup.length - tick, timeline.latest.rules);
  showText("clock", level ? "" : clockText(seconds));
  showText("progress", level ? `Level ${level} · Lives ${lives}` : "");
}

/** @type {(board: Board, event: PointerEvent) => void} With its number, as a bot knows it. */
function markTile({ width, height }, { clientX, clientY }) {
  const box = $("field").getBoundingClientRect();
  const column = clamp(Math.floor(((clientX - box.left) / box.width) * width), 0, width - 1);
  const row = clamp(Math.floor(((clientY - box.top) / box.height) * height), 0, height - 1);
  const style = { "--column": column, "--row": row, "--across": column / (width - 1) };
  const number = h(row < 2 ? "b.below" : "b", `tile ${row * width + column}`);
  render($("pointed"), [h("div", { style }, number)]);
}

/** @type {(prints: PrintedLine[], tick: number) => void} The latest, up to that tick. */
function drawPrints(prints, tick) {
  const lines = prints.filter((line) => line.tick <= tick).slice(-PRINTED_LINES_SHOWN);
  const parts = lines.flatMap((line, index) => {
    const before = lines[index - 1];
    const look = line.tick === tick ? ".now" : "";
    const text = h(`pre${look}`, line.text || " ");
    if (before?.tick === line.tick && before.name === line.name) return [text];
    return [h(`h3${look}`, `tick ${line.tick} · `, verbatim(line.name)), text];
  });
  render($("prints"), parts.length ? parts : [h("p", "Nothing has been printed yet.")]);
  $("prints").scrollTop = $("prints").scrollHeight;
}

/** @type {(label: string, score: number) => Markup} */
const scoreMarkup = (label, score) =>
  h("b", { role: "group", "aria-label": `${label} score` }, score);

/** @type {(showing: Showing, scores: number[]) => void} Each team's total heads its players. */
function drawScores({ game, timeline: { setup } }, scores) {
  const playerRow = (/** @type {number} */ seat) =>
    h(
      "li",
      { style: { color: COLOURS[lookOf(setup, seat)] } },
      seatAvatar(setup, seat),
      nameMarkup(game.players?.[seat] ?? playerName(setup, seat)),
      scoreMarkup(`Player ${seat + 1}`, scores[seat]),
    );
  const teamRows = (/** @type {number} */ team) => {
    const seats = [...scores.keys()].filter((seat) => setup.teams?.[seat] === team);
    const name = CONFIG.teamNames[team];
    const total = scoreMarkup(name, sideScores(setup, scores)[seats[0]]);
    return [h("li.team", teamBadge(team), name, total), ...seats.map(playerRow)];
  };
  const rows = setup.teams ? [0, 1].flatMap(teamRows) : [...scores.keys()].map(playerRow);
  render($("scores"), rows);
  sizeFor("scores", rows);
}

/** @type {(setup: Setup, breakdown: Breakdown[]) => Markup} A row for each kind that paid. */
function pointsTable(setup, breakdown) {
  const paid = breakdown.flatMap((own) => Object.keys(own).filter((kind) => own[kind]?.[1]));
  const hasRoom = breakdown.length <= MOST_SEATS_WITH_TIMES;
  const cell = ([times, points] = [0, 0]) =>
    h("td", times ? [hasRoom && h("small", `${times}×`), h("b", signed(points) || 0)] : "–");
  const total = (/** @type {string} */ kind) => sum(breakdown.map((own) => own[kind]?.[1] ?? 0));
  const kinds = [...new Set(paid)].sort((one, other) => total(other) - total(one));
  const rows = kinds.map((kind) => {
    const cells = breakdown.map((own) => cell(own[kind]));
    return h("tr", headingCell("row", kind), cells);
  });
  const faces = breakdown.map((_, seat) =>
    h("th", { scope: "col", "aria-label": playerName(setup, seat) }, seatAvatar(setup, seat)),
  );
  const props = { "aria-label": "Points by kind", style: { "--seats": faces.length } };
  return h("table", props, h("thead", h("tr", h("td"), faces)), h("tbody", rows));
}

class Cinema {
  constructor() {
    this.painter = new Painter();
    /** @type {Showing | undefined} */
    this.showing = undefined;
    /** @type {number | undefined} The one that the words beside the maze are about. */
    this.describedTick = undefined;
    this.seekBar = /** @type {HTMLInputElement} */ ($("seek"));
    this.seekBar.oninput = () => this.seek(this.seekBar.valueAsNumber);
    $("pause").onclick = () => this.pauseOrPlay();
    $("step-back").onclick = () => this.step(-1);
    $("step-on").onclick = () => this.step(1);
    $("next-print").onclick = () => this.goToNextPrint();
    $("close-game").onclick = () => this.close();
    $("field").onpointermove = (event) => markTile(this.painter.board, event);
    $("field").onpointerdown = $("field").onpointermove;
    $("field").onpointerleave = ({ pointerType }) => {
      if (pointerType !== "touch") render($("pointed"), []); // a finger hides it until it lifts
    };
    addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @type {(game: SavedGame, occasion: Occasion) => Promise<void>} */
  async show(game, occasion) {
    try {
      const { timeline, result } = parseReplay(await unpack(game.replay), CONFIG.replay, RULES);
      const verdict = game.summary ?? [result.headline, result.ending].filter(Boolean).join(" · ");
      const points = pointsTable(timeline.setup, result.breakdown ?? []);
      this.start({ ...occasion, game, timeline, verdict, points, time: 0, paused: false });
      showText("problem", "");
    } catch (error) {
      showText("problem", `This game cannot be shown. ${/** @type {Error} */ (error).message}`);
    }
  }

  /** @param {Showing} showing */
  start(showing) {
    const { game, timeline, onClose } = showing;
    this.showing = showing;
    this.describedTick = undefined;
    this.seekBar.max = String(timeline.latest.tick);
    this.painter.wear(timeline.setup);
    $("prints").hidden = $("next-print").hidden = !game.prints;
    render($("points"), [showing.points]);
    $("close-game").hidden = !onClose;
    $("results").hidden = true;
    $("cinema").hidden = false;
    $("pause").focus();
    requestAnimationFrame((now) => this.animate(showing, now, now));
  }

  close() {
    const onClose = this.showing?.onClose;
    if (!onClose) return;
    this.showing = undefined;
    $("cinema").hidden = true;
    $("results").hidden = false;
    onClose();
  }

  /** @type {(showing: Showing, before: number, now: number) => void} */
  animate(showing, before, now) {
    if (showing !== this.showing) return;
    const speed = showing.paused ? 0 : Number(/** @type {HTMLSelectElement} */ ($("speed")).value);
    const passed = Math.min(now - before, LONGEST_FRAME_MS);
    this.seek(showing.time + (speed * passed) / showing.timeline.latest.rules.tick_ms);
    this.painter.draw(showing.timeline.scene(showing.time));
    this.describe(showing);
    requestAnimationFrame((next) => this.animate(showing, now, next));
  }

  /** @param {Showing} showing */
  describe(showing) {
    const { game, timeline, time, paused, title, verdict, onEnd } = showing;
    const tick = Math.floor(time);
    const ended = tick === timeline.latest.tick;
    if (ended) showText("pause", "Again");
    else showText("pause", paused ? "Play" : "Pause");
    if (tick === this.describedTick) return;
    this.describedTick = tick;
    this.seekBar.value = String(tick);
    showText("game-title", title ?? `Tick ${tick}`);
    drawClock(timeline, tick);
    showText("verdict", ended ? verdict : "");
    $("points").hidden = !ended;
    drawScores(showing, timeline.scene(tick).scores);
    if (game.prints) drawPrints(game.prints, tick);
    if (ended) onEnd?.();
  }

  /** @param {number} time */
  seek(time) {
    if (this.showing) this.showing.time = clamp(time, 0, this.showing.timeline.latest.tick);
  }

  /** @param {number} tick */
  pauseAt(tick) {
    if (this.showing) this.showing.paused = true;
    this.seek(tick);
  }

  /** @param {number} ticks */
  step(ticks) {
    if (this.showing) this.pauseAt(Math.floor(this.showing.time) + ticks);
  }

  /** After the last, it goes round to the first. */
  goToNextPrint() {
    const { game, time = 0 } = this.showing ?? {};
    const next = game?.prints?.find((line) => line.tick > time) ?? game?.prints?.[0];
    if (next) this.pauseAt(next.tick);
  }

  pauseOrPlay() {
    const { showing } = this;
    if (!showing) return;
    const ended = showing.time === showing.timeline.latest.tick;
    showing.paused = !ended && !showing.paused;
    if (ended) this.seek(0);
  }

  /** @param {KeyboardEvent} event */
  onKey({ key, target }) {
    if (key === "Escape") this.close();
    if (target === this.seekBar || target === $("speed")) return; // they have their own arrows
    if (key === "ArrowLeft") this.step(-1);
    if (key === "ArrowRight") this.step(1);
  }
}
