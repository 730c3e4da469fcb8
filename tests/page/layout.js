// What is wrong with the layout of the page, as a list of faults. Evaluated in the page.

() => {
  const layer = ["dialog[open]", "#chat:has(aside)", "#game"]
    .map((it) => document.querySelector(it))
    .find(Boolean);
  const nameOf = (it) => it.ariaLabel || it.textContent.slice(0, 30) || it.classList[0];
  const isShown = (it) =>
    it.checkVisibility({ visibilityProperty: true }) && !it.closest("#marks, #popups");
  const hasText = (it) => !it.children.length && it.textContent.trim();
  const parts = [...layer.querySelectorAll("*")].filter(
    (it) =>
      isShown(it) && (it.matches("button, input, .button, .qr, .icon, #field") || hasText(it)),
  );
  const scrollersOf = (it) => {
    const outer = it === layer ? [] : scrollersOf(it.parentElement);
    const scrolls = getComputedStyle(it).overflowY === "auto" && it.scrollHeight > it.clientHeight;
    return scrolls ? [it, ...outer] : outer;
  };
  const overlapOf = (elements) => {
    const boxes = elements.map((it) => it.getBoundingClientRect());
    const [most, least] = [Math.max, Math.min].map(
      (pick) => (side) => pick(...boxes.map((box) => box[side])),
    );
    return { top: most("top"), left: most("left"), bottom: least("bottom"), right: least("right") };
  };
  const faults = [];
  for (const part of parts) {
    const box = part.getBoundingClientRect();
    const scrollers = scrollersOf(part.parentElement);
    const frame = overlapOf([...scrollers, part.closest(".panel") ?? document.body]);
    const shortened = part.closest(".one-line, .toast");
    const sideways = box.left < Math.max(frame.left, 0) - 1 || box.right > frame.right + 1;
    const upright = box.top < Math.max(frame.top, 0) - 1 || box.bottom > frame.bottom + 1;
    const offScreen = frame.bottom > innerHeight + 1 || frame.top < -1;
    const overflows = part.matches("button") && part.scrollWidth > part.clientWidth + 1;
    if (
      (sideways && !shortened) ||
      (upright && !scrollers.length && !part.closest(".toast")) ||
      offScreen ||
      overflows
    ) {
      faults.push(`cut: ${nameOf(part)}`);
    }
    const { left, top, width, height } = part.getClientRects()[0] ?? box;
    const onTop = document.elementFromPoint(left + width / 2, top + height / 2);
    const isClear = !onTop || part.contains(onTop) || onTop.contains(part);
    if (!(isClear || upright || shortened || part.id === "field")) {
      faults.push(`covered: ${nameOf(part)} by ${nameOf(onTop)}`);
    }
  }
  for (const scroller of layer.querySelectorAll(".scrolls")) {
    const squeezed = scroller.clientHeight < Math.min(60, scroller.scrollHeight - 1);
    if (squeezed) faults.push("squeezed: what scrolls");
  }
  for (const name of layer.querySelectorAll(".one-line")) {
    const fewest = Math.min(
      3.4 * Number.parseFloat(getComputedStyle(name).fontSize),
      name.scrollWidth,
    );
    if (name.clientWidth < fewest - 5) faults.push(`too short to read: ${nameOf(name)}`);
  }
  for (const field of layer.querySelectorAll("input[type=text]")) {
    if (field.clientWidth < 90) faults.push(`too narrow: ${nameOf(field)}`);
  }
  for (const { clientWidth, clientHeight } of layer.querySelectorAll(".sprite")) {
    if (Math.abs(clientWidth - clientHeight) > 1) faults.push("squashed: a picture");
  }
  const scores = [...layer.querySelectorAll(".result .number")];
  const isHidden = (it) => it.getBoundingClientRect().bottom > overlapOf(scrollersOf(it)).bottom;
  if (scores.length && innerHeight > 380 && scores.every(isHidden))
    faults.push("out of view: every score");
  const presses = layer.querySelector(".card footer .row:has(button)");
  if (presses && getComputedStyle(layer.querySelector(".scrolls")).flexShrink !== "0") {
    const [row, card] = [presses, presses.closest(".card")].map((it) => it.getBoundingClientRect());
    if (row.top < card.top || row.bottom > card.bottom) faults.push("out of view: the presses");
  }
  return faults;
};
