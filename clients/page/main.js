// Starts the page, which holds either a league or one game with its prints.

const VIEWS = ["table", "grid", "final"];

/** @param {string} chosen */
function openView(chosen) {
  for (const view of VIEWS) {
    $(`${view}-view`).hidden = view !== chosen;
    $(`open-${view}`).ariaPressed = String(view === chosen);
  }
}

/** @type {(league: League, cinema: Cinema) => void} */
function showLeague(league, cinema) {
  const mode = league.teams ? `${league.mode} in teams` : league.mode;
  showText("subtitle", `${mode} · ${league.gameCount} games`);
  drawTable(league);
  drawGrid(league, cinema);
  if (league.final) new FinalView(league.final, cinema);
  $("open-final").hidden = !league.final;
  for (const view of VIEWS) $(`open-${view}`).onclick = () => openView(view);
  openView("table");
  $("results").hidden = false;
}

/** @type {(game: SavedGame, cinema: Cinema) => Promise<void>} */
async function showGame(game, cinema) {
  document.title = CONFIG.name;
  await cinema.show(game, {});
  if (CONFIG.tick) cinema.pauseAt(CONFIG.tick);
}

if (CONFIG.league) showLeague(CONFIG.league, new Cinema());
else showGame(CONFIG.game, new Cinema());
