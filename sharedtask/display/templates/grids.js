// Drawing a grid of marks, such as a sentence pair's links.

// Strings among the children become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// As elsewhere on the page, control characters are spelled out.
function usersText(text) {
  const spelled = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return element("bdi", {}, text.replace(/[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, spelled));
}

function drawGrid(figure, grid) {
  const across = grid.columns.map((word) => element("th", { scope: "col" }, usersText(word)));
  const down = grid.rows.map((word) => element("th", { scope: "row", className: "name" }, usersText(word)));
  const rows = down.map((heading) => element("tr", {}, heading, ...across.map(() => element("td", {}))));
  const reading = element("p", { className: "reading", ariaLive: "polite" }, "Choose a mark to read its two words.");

  const links = grid.cells.map(([row, column, mark], position) => {
    const [symbol, meaning, colour] = grid.marks[mark];
    const cell = Object.assign(rows[row].cells[column + 1], { className: `link ${colour}`, textContent: symbol });
    cell.ariaLabel = `${grid.rows[row]} – ${grid.columns[column]}: ${meaning}`;
    cell.tabIndex = position ? -1 : 0; // Tab stops once in a grid, and the arrows go from mark to mark
    const read = () => {
      for (const other of figure.querySelectorAll(".chosen")) other.classList.remove("chosen");
      for (const own of [cell, down[row], across[column]]) own.classList.add("chosen");
      reading.replaceChildren(usersText(grid.rows[row]), " – ", usersText(grid.columns[column]), `: ${meaning}`);
    };
    for (const event of ["focus", "click", "mousemove"]) cell.addEventListener(event, read);
    cell.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (step) {
        event.preventDefault();
        links[position + step]?.focus();
      }
    });
    return cell;
  });

  const keys = grid.marks.map(([symbol, meaning, colour]) =>
    element("span", { className: "key" }, element("span", { className: `link ${colour}` }, symbol), ` ${meaning}`),
  );
  const head = element("thead", {}, element("tr", {}, element("th", { className: "name" }), ...across));
  figure.replaceChildren(
    element("h4", {}, usersText(grid.title), " ", element("bdi", { className: "whose" }, figure.dataset.whose)),
    element("p", { className: "legend" }, ...keys),
    reading,
    element("div", { className: "scroll" }, element("table", {}, head, element("tbody", {}, ...rows))),
  );
}
