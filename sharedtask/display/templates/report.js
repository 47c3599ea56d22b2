"use strict";

// A blank or undefined cell sorts last in either direction.
function sortKey(cell) {
  if (!cell.classList.contains("number") && !("value" in cell.dataset)) return cell.textContent.trim() || null;
  const value = Number.parseFloat(cell.dataset.value);
  return Number.isNaN(value) ? null : value;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = [...table.tBodies[0].rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" ? a - b : a.localeCompare(b, undefined, { numeric: true }));
  });
  for (const [, row] of keyed) table.tBodies[0].append(row);
}

for (const heading of document.querySelectorAll("table.sortable thead th:not([data-fixed])")) {
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}

for (const errors of document.querySelectorAll(".errors")) {
  const [system, subset, search] = errors.querySelectorAll(".controls select, .controls input");
  const update = () => {
    const panels = [...errors.querySelectorAll(".views")];
    const chosen = panels.find(({ dataset }) => dataset.system === system.value && dataset.subset === subset.value);
    for (const panel of panels) panel.hidden = panel !== chosen;
    errors.querySelector(".absent").hidden = Boolean(chosen);
    const wanted = search.value.trim().toLowerCase();
    for (const example of chosen?.querySelectorAll("table.searchable tbody tr, figure.searchable") ?? []) {
      example.hidden = !example.textContent.toLowerCase().includes(wanted);
    }
  };
  errors.addEventListener("input", update);
  update();
}
