// The head-to-head grid. Each cell opens that pairing's closest game.

const MOST_NAMED_COLUMNS = 10; // with more, a column is headed by its number alone
const GRID_HINT =
  "Wins–losses of each row against each column. Pick one to watch its closest game.";

/** @type {(league: League, pairing: Pairing, name: string, cinema: Cinema) => Markup} */
function pairingButton({ closestGames }, { names, wins, ties, closest }, name, cinema) {
  const own = names.indexOf(name);
  const [won, lost] = [wins[own], wins[1 - own]];
  const tied = ties ? `, ${ties} tied` : "";
  const record = `${name} ${won}–${lost} ${names[1 - own]}${tied}`;
  const explain = () => showText("grid-caption", record);
  const hint = () => showText("grid-caption", GRID_HINT);
  const onclick = (/** @type {Json} */ { currentTarget: cell }) =>
    cinema.show(closestGames[closest], { title: "Closest game", onClose: () => cell.focus() });
  const captions = {
    onpointerenter: explain,
    onfocus: explain,
    onpointerleave: hint,
    onblur: hint,
  };
  const look = ["button.behind", "button", "button.ahead"][1 + Math.sign(won - lost)];
  return h(look, { "aria-label": record, onclick, ...captions }, `${won}–${lost}`);
}

/** @type {(league: League, name: string, cinema: Cinema) => Markup[]} */
function gridCells(league, name, cinema) {
  const own = league.pairings.filter(({ names }) => names.includes(name));
  return league.table.map((rival) => {
    const pairing = rival.name !== name && own.find(({ names }) => names.includes(rival.name));
    return h("td", pairing && pairingButton(league, pairing, name, cinema));
  });
}

/** @type {(league: League, cinema: Cinema) => void} */
function drawGrid(league, cinema) {
  const names = league.table.map((row) => row.name);
  const isNumbered = names.length > MOST_NAMED_COLUMNS;
  const headings = names.map((name, index) =>
    h("th", { scope: "col", title: name }, isNumbered ? index + 1 : nameMarkup(name)),
  );
  const rows = names.map((name, index) => {
    const heading = headingCell("row", isNumbered && h("small", index + 1), nameMarkup(name));
    return h("tr", heading, gridCells(league, name, cinema));
  });
  render($("grid"), [h("thead", h("tr", h("th"), headings)), h("tbody", rows)]);
  const longestCell = Math.max(0, ...league.pairings.map(({ wins }) => wins.join("–").length));
  $("grid").style.setProperty("--letters", String(longestCell));
  sizeFor("grid", rows);
  showText("grid-caption", GRID_HINT);
}
