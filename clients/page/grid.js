// The head-to-head grid. Each cell opens that pairing's closest game.

const MOST_NAMED_COLUMNS = 10; // with more, a column is headed by its number alone
const GRID_HINT =
  "Wins–losses of each row against each column. Pick one to watch its closest game.";

/** @type {(league: League, pairing: Pairing, name: string, cinema: Cinema) => HTMLElement} */
function pairingButton({ closestGames }, { names, wins, ties, closest }, name, cinema) {
  const own = names.indexOf(name);
  const [won, lost] = [wins[own], wins[1 - own]];
  const tied = ties ? `, ${ties} tied` : "";
  const record = `${name} ${won}–${lost} ${names[1 - own]}${tied}`;
  const button = Object.assign(make("button", `${won}–${lost}`), { ariaLabel: record });
  button.classList.toggle("ahead", won > lost);
  button.classList.toggle("behind", won < lost);
  button.onpointerenter = button.onfocus = () => setText("grid-caption", record);
  button.onpointerleave = button.onblur = () => setText("grid-caption", GRID_HINT);
  button.onclick = () =>
    cinema.show(closestGames[closest], { title: "Closest game", onClose: () => button.focus() });
  return button;
}

/** @type {(league: League, name: string, cinema: Cinema) => HTMLElement[]} */
function gridCells(league, name, cinema) {
  const own = league.pairings.filter(({ names }) => names.includes(name));
  return league.table.map((rival) => {
    const pairing = rival.name !== name && own.find(({ names }) => names.includes(rival.name));
    return pairing ? make("td", pairingButton(league, pairing, name, cinema)) : make("td");
  });
}

/** @type {(league: League, cinema: Cinema) => void} */
function drawGrid(league, cinema) {
  const names = league.table.map((row) => row.name);
  const isNumbered = names.length > MOST_NAMED_COLUMNS;
  const headings = names.map((name, index) => {
    const heading = headingCell("col", isNumbered ? String(index + 1) : nameElement(name));
    return Object.assign(heading, { title: name });
  });
  const rows = names.map((name, index) => {
    const heading = headingCell("row", nameElement(name));
    if (isNumbered) heading.prepend(make("small", String(index + 1)));
    return make("tr", heading, ...gridCells(league, name, cinema));
  });
  $("grid").append(make("thead", make("tr", make("th"), ...headings)), make("tbody", ...rows));
  const longestCell = Math.max(0, ...league.pairings.map(({ wins }) => wins.join("–").length));
  $("grid").style.setProperty("--letters", String(longestCell));
  sizeFor("grid", rows);
  setText("grid-caption", GRID_HINT);
}
