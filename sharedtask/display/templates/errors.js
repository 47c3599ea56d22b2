// Choosing whose errors are shown, and searching all of them.

const ALL_SUBSETS = "all subsets";
const HITS_AT_ONCE = 100;

async function unpacked(text) {
  if (!text) return { mistakes: [], grids: [] };
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const folded = (text) => text.normalize("NFC").toLowerCase();
const counted = (number) => number.toLocaleString("en");
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// The distinct mistakes whose input, gold or prediction hold every term: those with the whole words first.
function search(lists, terms) {
  const hits = [];
  for (const list of lists) {
    list.words ??= list.times.map((_, n) => folded(` ${list.texts.map((column) => column[n]).join(" ")} `));
    list.words.forEach((words, n) => {
      if (!terms.every((term) => words.includes(term))) return;
      hits.push({ list, n, times: list.times[n], isWhole: terms.every((term) => words.includes(` ${term} `)) });
    });
  }
  return hits.sort((a, b) => b.isWhole - a.isWhole || b.times - a.times);
}

function summary(lists, hits, isSearch) {
  const total = sum(lists.map((list) => list.total));
  const held = sum(lists.map((list) => sum(list.times)));
  const errors = `${counted(total)} ${total === 1 ? "error" : "errors"}`;
  const searched = held < total ? `the ${counted(held)} commonest of ${errors}` : errors;
  if (!isSearch) return held < total ? `This page holds ${searched}.` : `${errors}.`;
  if (!hits.length) return `No match in ${searched}.`;
  const found = sum(hits.map((hit) => hit.times));
  const whole = sum(hits.filter((hit) => hit.isWhole).map((hit) => hit.times));
  const asWords = whole && whole < found ? `, ${counted(whole)} as a whole word` : "";
  return `${counted(found)} of ${searched} ${found === 1 ? "matches" : "match"}${asWords}.`;
}

function hitRow({ list, n, times }) {
  const text = (value) => element("td", { className: value.length > 30 ? "long" : "" }, usersText(value));
  const number = (value) => {
    const cell = element("td", { className: "number" }, counted(value));
    cell.dataset.value = value;
    return cell;
  };
  const texts = [list.subset, ...list.texts.map((column) => column[n])].map(text);
  return element("tr", {}, ...texts, number(times), number(list.rows[n] + 1), text(list.contexts[n] ?? ""));
}

async function browse(errors, key) {
  const part = (selector) => errors.querySelector(selector);
  const controls = [...errors.querySelectorAll(".controls select, .controls input")];
  const [system, subset, find] = controls;
  const panels = [...errors.querySelectorAll(".views")];
  let data = null;
  let pages = 0;

  function showHits(terms, whose) {
    const isChosen = (list) => list.system === system.value && [ALL_SUBSETS, list.subset].includes(subset.value);
    const lists = data.mistakes.filter(isChosen);
    const room = HITS_AT_ONCE * (terms.length ? pages + 1 : pages);
    const hits = room ? search(lists, terms) : [];
    const left = (room ? hits.length : sum(lists.map((list) => list.times.length))) - room;
    part("[role=status]").textContent = lists.length ? summary(lists, hits, terms.length > 0) : "";
    part(".hits").hidden = !hits.length;
    part(".hits .whose").textContent = whose;
    part(".hits tbody").replaceChildren(...hits.slice(0, room).map(hitRow));
    part(".hits th:last-child").hidden = !lists.some((list) => list.contexts.some(Boolean));
    forgetOrder(part(".hits table"));
    part(".more").hidden = left <= 0;
    part(".more").textContent = room ? `Show more (${counted(left)} rows are left)` : "List them";
  }

  function draw(figure, number) {
    drawGrid(figure, data.grids[number]);
    for (const button of figure.previousElementSibling?.querySelectorAll("button[data-grid]") ?? []) {
      button.ariaPressed = button.dataset.grid === number;
    }
  }

  function update() {
    const terms = folded(find?.value ?? "").split(/\s+/).filter(Boolean);
    const isChosen = ({ dataset }) => dataset.system === system.value && JSON.parse(dataset.choices).includes(subset.value);
    const chosen = panels.find(isChosen);
    for (const panel of panels) panel.hidden = panel !== chosen || terms.length > 0;
    part(".absent").hidden = Boolean(chosen);
    part(".absent").textContent = `${system.value} has no predictions for ${subset.value} here.`;
    if (!data) return;
    if (find) showHits(terms, `${system.value}, ${subset.value}`);
    for (const figure of chosen?.querySelectorAll(".grid:empty") ?? []) draw(figure, figure.dataset.grid);
  }

  // A browser would put the menus back after Back without telling the page, so the page remembers them itself.
  function restore() {
    history.state?.[key]?.forEach((value, n) => {
      const control = controls[n];
      if (control && (control === find || [...control.options].some((option) => option.value === value))) control.value = value;
    });
    update();
  }

  errors.addEventListener("input", () => {
    pages = 0;
    update();
    history.replaceState({ ...history.state, [key]: controls.map((control) => control.value) }, "");
  });
  errors.addEventListener("click", ({ target }) => {
    if (target.matches(".more")) {
      pages += 1;
      update();
    } else if (target.matches("button[data-grid]") && data) {
      const figure = target.closest("figure").nextElementSibling;
      draw(figure, target.dataset.grid);
      figure.scrollIntoView({ block: "nearest" });
      figure.querySelector("td[tabindex='0']")?.focus({ preventScroll: true });
    }
  });
  for (const event of ["pageshow", "popstate"]) addEventListener(event, restore);
  restore();
  data = await unpacked(errors.dataset.packed);
  update();
}

document.querySelectorAll(".errors").forEach((errors, n) => browse(errors, `errors-${n}`));
