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
      const wins = seen.filter((game) => game.winner === name).length;
      const look = isOver && champions.includes(name) ? "li.champion" : "li";
      return make(look, nameElement(name), make("b", String(wins)));
    });
    $("finalists").replaceChildren(...cards);
    sizeFor("finalists", cards);
    $("final-games").replaceChildren(...seen.map((game, index) => this.gameLine(game, index)));
    $("final-games").scrollTop = $("final-games").scrollHeight;
    setText("final-heading", isOver ? summary : `The final: best of ${bestOf}`);
    setText("next-game", `Play game ${seen.length + 1}`);
    $("next-game").hidden = isOver;
  }

  /** @type {(game: SavedGame, index: number) => HTMLElement} */
  gameLine(game, index) {
    const again = make("button", `Game ${index + 1}`);
    again.onclick = () => this.watch(index);
    return make("li", again, game.summary ?? "");
  }
}
