// The league's table.

/**
 * @typedef {Json & {rank: number, name: string}} Standing A row of the arena's JSON `table`.
 * @typedef {{names: string[], wins: number[], ties: number, closest: number}} Pairing
 * @typedef {{players: string[], bestOf: number, games: SavedGame[], champions: string[],
 *   summary: string}} FinalSeries
 * @typedef {{mode: string, gameCount: number, table: Standing[], leftOut: string[],
 *   pairings: Pairing[], closestGames: Record<number, SavedGame>, final: FinalSeries | null}} League
 */

const COUNT_HEADINGS = { games: "Games", wins: "Wins", ties: "Ties", forfeits: "Forfeits" };

/** @type {(scope: "row" | "col", ...content: (Node | string)[]) => HTMLElement} */
const headingCell = (scope, ...content) => Object.assign(make("th", ...content), { scope });

/** @type {(row: Standing, counts: string[]) => HTMLElement} */
function standingRow(row, counts) {
  return make(
    row.rank === 1 ? "tr.first" : "tr",
    make("td", String(row.rank)),
    headingCell("row", nameElement(row.name)),
    ...counts.map((key) => make("td", String(row[key]))),
    make("td", row.mean_score === null ? "–" : row.mean_score.toFixed()),
    make("td", make("b", String(row.rating)), make("small", `±${row.uncertainty}`)),
  );
}

/** @param {League} league */
function drawTable({ table, leftOut }) {
  // A column of noughts would only take room from the names.
  const counts = Object.entries(COUNT_HEADINGS).filter(([key]) => table.some((row) => row[key]));
  const keys = counts.map(([key]) => key);
  const headings = ["#", "Name", ...counts.map(([, heading]) => heading), "Mean score", "Rating"];
  const headingRow = make("tr", ...headings.map((heading) => headingCell("col", heading)));
  const rows = table.map((row) => standingRow(row, keys));
  $("standings").append(make("thead", headingRow), make("tbody", ...rows));
  sizeFor("standings", rows);
  setText("left-out", leftOut.length ? `Left out: ${leftOut.join(", ")}` : "");
}
