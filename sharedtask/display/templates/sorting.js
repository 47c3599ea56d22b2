// Sorting any table by a column.

// "2-4", "1,000+" and "under 5%" sort by where they start. Other text gives NaN.
function rangeStart(text) {
  const [, under, number] = text.match(/^(under )?(\d[\d,]*(?:\.\d+)?)(?:%|\+|-\d|$| of )/) ?? [];
  return under ? -Infinity : Number.parseFloat(number?.replaceAll(",", ""));
}

// A blank or undefined cell has the key null.
function sortKeys(heading, cells) {
  if (heading.classList.contains("number")) {
    return cells.map((cell) => Number.parseFloat(cell.dataset.value)).map((key) => (Number.isNaN(key) ? null : key));
  }
  const texts = cells.map((cell) => cell.textContent.trim() || null);
  const starts = texts.map((text) => text && rangeStart(text));
  return starts.some(Number.isNaN) ? texts : starts;
}

// The best score and the largest count come first, and text from A to Z.
function firstOrder(heading) {
  const lowFirst = ["Sentence", "Item", ...JSON.parse(heading.closest("section").dataset.lowerIsBetter)];
  const descends = heading.classList.contains("number") && !lowFirst.includes(heading.textContent);
  return heading.dataset.first ?? (descends ? "descending" : "ascending");
}

function forgetOrder(table) {
  for (const heading of table.tHead.rows[0].cells) heading.removeAttribute("aria-sort");
}

function sortBy(heading) {
  const table = heading.closest("table");
  const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")] ?? firstOrder(heading);
  const sign = order === "ascending" ? 1 : -1;
  forgetOrder(table);
  heading.setAttribute("aria-sort", order);
  const rows = [...table.tBodies[0].rows];
  const keys = sortKeys(heading, rows.map((row) => row.cells[heading.cellIndex]));
  const keyed = rows.map((row, n) => [keys[n], row]);
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" ? (a > b) - (a < b) : a.localeCompare(b, undefined, { numeric: true }));
  });
  for (const [, row] of keyed) table.tBodies[0].append(row);
}

for (const heading of document.querySelectorAll("table.sortable thead th:not([data-fixed])")) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => sortBy(heading));
}
