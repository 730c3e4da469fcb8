// The league's table.

/**
 * @typedef {Json & {rank: number, name: string}} Standing A row of the arena's JSON `table`.
 * @typedef {{names: string[], wins: number[], ties: number, closest: number}} Pairing
 * @typedef {{players: string[], bestOf: number, games: SavedGame[], champions: string[],
 *   summary: string}} FinalSeries
 * @typedef {{mode: string, teams: boolean, gameCount: number, table: Standing[], leftOut: string[],
 *   pairings: Pairing[], closestGames: Record<number, SavedGame>, final: FinalSeries | null}} League
 */

const COUNT_HEADINGS = { games: "Games", wins: "Wins", ties: "Ties", forfeits: "Forfeits" };

/** @type {(scope: "row" | "col", ...content: Child[]) => Markup} */
const headingCell = (scope, ...content) => h("th", { scope }, content);

/** @type {(row: Standing, counts: string[]) => Markup} */
function standingRow(row, counts) {
  return h(
    row.rank === 1 ? "tr.first" : "tr",
    h("td", row.rank),
    headingCell("row", nameMarkup(row.name)),
    counts.map((key) => h("td", row[key])),
    h("td", row.mean_score === null ? "–" : row.mean_score.toFixed()),
    h("td", h("b", row.rating), h("small", `±${row.uncertainty}`)),
  );
}

/** @param {League} league */
function drawTable({ table, leftOut }) {
  // A column of noughts would only take room from the names.
  const counts = Object.entries(COUNT_HEADINGS).filter(([key]) => table.some((row) => row[key]));
  const keys = counts.map(([key]) => key);
  const headings = ["#", "Name", ...counts.map(([, heading]) => heading), "Mean score", "Rating"];
  const headingCells = headings.map((heading) => headingCell("col", heading));
  const rows = table.map((row) => standingRow(row, keys));
  render($("standings"), [h("thead", h("tr", headingCells)), h("tbody", rows)]);
  sizeFor("standings", rows);
  showText("left-out", leftOut.length ? `Left out: ${leftOut.join(", ")}` : "");
}
