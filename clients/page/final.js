// The final. A game's result shows only once that game has been watched to its end.

class FinalView {
  /** @param {FinalSeries} final @param {Cinema} cinema */
  constructor(final, cinema) {
    this.final = final;
    this.cinema = cinema;
    this.watched = 0;
    $("next-game").onclick = () => this.watch(this.watched);
    this.draw();
  }

  /** @param {number} index */
  watch(index) {
    this.cinema.show(this.final.games[index], {
      title: `Final · game ${index + 1}`,
      onEnd: () => {
        this.watched = Math.max(this.watched, index + 1);
      },
      onClose: () => {
        this.draw();
        $("next-game").focus();
      },
    });
  }

  draw() {
    const { players, bestOf, games, champions, summary } = this.final;
    const seen = games.slice(0, this.watched);
    const isOver = seen.length === games.length;
    const cards = players.map((name) => {
      const wins = seen.filter((game) => game.winners?.includes(name)).length;
      const look = isOver && champions.includes(name) ? "li.champion" : "li";
      return h(look, nameMarkup(name), h("b", wins));
    });
    render($("finalists"), cards);
    sizeFor("finalists", cards);
    const lines = seen.map((game, index) => this.gameLine(game, index));
    render($("final-games"), lines);
    $("final-games").scrollTop = $("final-games").scrollHeight;
    showText("final-heading", isOver ? summary : `The final: best of ${bestOf}`);
    showText("next-game", `Play game ${seen.length + 1}`);
    $("next-game").hidden = isOver;
  }

  /** @type {(game: SavedGame, index: number) => Markup} */
  gameLine(game, index) {
    const again = button(`Game ${index + 1}`, () => this.watch(index));
    return h("li", again, game.summary);
  }
}
