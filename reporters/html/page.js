// Adds sorting, filtering, and tooltips for a touch screen. The page is whole without it.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const textOf = elements => [...elements].map(element => element.textContent).join(" ");

// An entry is a row, followed by those that are attached to it.
function entriesOf(body) {
  const entries = [];
  for (const row of body.rows) {
    if (row.matches(".attached") && entries.length) entries.at(-1).push(row);
    else if (!row.matches(".group")) entries.push([row]);
  }
  return entries;
}

// Each body of a table has its entries here, in the order of the report.
const entries = new Map(all("table:not(.listing) tbody").map(body => [body, entriesOf(body)]));

// Sorting

const factors = {
  ns: 1e-9, "µs": 1e-6, ms: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30,
};
const collator = new Intl.Collator("en", { numeric: true });

// amount reads "35.0ms", "✓ -14.9%", "<.001" or the start of "42-59". It gives NaN for words, dates and commits.
function amount(text) {
  if (/^\d{4}-\d\d-\d\d|\w\.\.\w/.test(text)) return NaN;
  const match = /^[✓✗=?±<\s]*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)([a-zA-Zµ]{0,3})(?!\w)/.exec(text);
  return match ? Number(match[1]) * (factors[match[2]] ?? 1) : NaN;
}

// In either direction numbers come before words, then empty cells, and totals last.
function order([a], [b], column, direction) {
  const [s, t] = [a, b].map(row => row.cells[column].textContent);
  const [x, y] = column ? [amount(s), amount(t)] : [NaN, NaN];
  return a.matches(".summary") - b.matches(".summary") || !s - !t || isNaN(x) - isNaN(y) ||
    direction * (isNaN(x) ? collator.compare(s, t) : x - y);
}

// sortBy goes from ascending to descending, and then back to the order of the report.
function sortBy(header) {
  const table = header.closest("table");
  const next = { null: "ascending", ascending: "descending" }[header.getAttribute("aria-sort")];
  for (const other of all("[aria-sort]", table)) other.removeAttribute("aria-sort");
  if (next) header.setAttribute("aria-sort", next);
  for (const body of table.tBodies) {
    const sorted = [...entries.get(body)];
    if (next) sorted.sort((a, b) => order(a, b, header.cellIndex, next === "ascending" ? 1 : -1));
    body.append(...sorted.flat());
  }
}

for (const table of all("table:not(.listing)")) {
  if (![...table.tBodies].some(body => entries.get(body).length > 1)) continue;
  const sparks = table.querySelector(".spark")?.cellIndex;
  for (const header of table.tHead.rows[0].cells) {
    if (!header.textContent || header.cellIndex === sparks) continue;
    const button = create("button", { onclick: () => sortBy(header) });
    button.append(...header.childNodes);
    header.append(button);
  }
}

// Filtering

const verdicts = ["better", "worse", "same", "unresolved"];

// A Filter hides what lacks any of its words, and counts the rows.
class Filter {
  shown = 0;
  total = 0;

  constructor(query) {
    this.words = query.toLowerCase().split(/\s+/).filter(Boolean);
  }

  has(...texts) {
    const text = texts.join(" ").toLowerCase();
    return this.words.every(word => text.includes(word));
  }

  count(keep) {
    this.shown += keep;
    this.total++;
    return keep;
  }

  // A heat map's row stays if one of its tiles matches, with that tile's own variant and verdict.
  tiles(row, context) {
    const [name, ...tiles] = row.cells;
    const headers = row.closest("table").tHead.rows[0].cells;
    for (const tile of tiles) {
      const verdict = verdicts.find(word => tile.classList.contains(word));
      tile.classList.toggle("unmatched", !this.has(context, textOf([name, headers[tile.cellIndex], tile]), verdict));
    }
    return tiles.some(tile => !tile.matches(".unmatched"));
  }

  // table and section report whether anything of them is left.
  table(table, context) {
    for (const body of table.tBodies) {
      const group = textOf(all(".group", body));
      for (const entry of entries.get(body)) {
        const cells = entry.flatMap(row => [...row.cells]);
        const keep = table.matches(".heat") ? this.tiles(entry[0], context) : this.has(context, group, textOf(cells));
        for (const row of entry) row.hidden = !keep;
        this.count(keep);
      }
      body.hidden = this.words.length > 0 && entries.get(body).every(([row]) => row.hidden);
    }
    table.hidden = [...table.tBodies].every(body => body.hidden);
    return !table.hidden;
  }

  section(section, above = "") {
    // A heading's small print is left out: "higher is better" is no verdict.
    const heading = section.querySelector(":scope > :is(h2, h3), :scope > details > summary");
    const title = heading?.firstChild.textContent ?? "";
    const context = above + " " + title;
    const ruling = heading?.querySelector(".ruling");
    let left;
    if (section.matches(".fold")) {
      left = all(":scope > details > section", section).map(inner => this.section(inner, context));
    } else {
      left = all("table:not(.listing)", section).map(table => this.table(table, context));
    }
    if (ruling) {
      // A claim counts as a row of its own, whether or not it has a table.
      left.push(this.count(this.has(title, textOf([ruling, ...all(":scope > p", section)]))));
    } else if (!left.length) {
      left.push(this.has(context, textOf(all("p, li, pre, td, svg > text:not(.faint)", section))));
    }
    // What comes straight under the answer qualifies it, and so stays.
    section.hidden = !left.includes(true) && !section.matches("#s0:has(> :is(p, ul, pre))");
    return !section.hidden;
  }
}

// hideFigures lets a figure go with its table, or with the rows that it is named after.
function hideFigures() {
  const shown = new Map();
  for (const name of all("tbody th")) {
    shown.set(name.textContent, shown.get(name.textContent) || !name.parentElement.hidden);
  }
  for (const figure of all("figure")) {
    figure.hidden = figure.querySelector("table")?.hidden ?? shown.get(figure.querySelector("b").textContent) === false;
  }
}

// opened holds the folds that the filter opened, which it closes again.
const opened = new Set();

function openFolds(filtering) {
  for (const fold of all("main details")) {
    if (filtering && !fold.open && !fold.parentElement.hidden) {
      fold.open = true;
      opened.add(fold);
    } else if (!filtering && opened.delete(fold)) {
      fold.open = false;
    }
  }
}

const targetOf = link => document.getElementById(link.hash.slice(1));
const input = create("input", { type: "search", placeholder: "Filter rows by any words", ariaLabel: "Filter rows" });
const count = create("output");

function applyFilter() {
  const filter = new Filter(input.value);
  for (const section of all("main > section")) filter.section(section);
  hideFigures();
  openFolds(filter.words.length > 0);
  for (const link of all("nav a")) link.classList.toggle("filtered", targetOf(link).hidden);
  count.value = filter.words.length ? `${filter.shown} of ${filter.total} rows` : "";
  fitTables();
}

if (entries.size || document.querySelector(".ruling")) {
  const bar = create("div", { className: "filter" });
  bar.append(input, count);
  document.querySelector("main").prepend(bar);
  input.oninput = applyFilter;
}

// Links

// reveal clears the filter and opens the folds that hide a link's target.
function reveal(target) {
  if (!target) return;
  if (target.closest("[hidden]")) {
    input.value = "";
    applyFilter();
  }
  for (const fold of all("main details")) {
    if (fold.contains(target) || fold.parentElement === target) fold.open = true;
  }
  fitTables();
}

function showTarget() {
  const target = targetOf(location);
  if (!target?.closest("[hidden], details:not([open])")) return;
  reveal(target);
  target.scrollIntoView();
}

addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (link) reveal(targetOf(link));
});
addEventListener("hashchange", showTarget);

// Titles and tooltips

// fitTables lets the page scroll each table that fits its width, so that its titles stick to the top of the window.
function fitTables() {
  const boxes = all(".scroll");
  // To measure all before changing any takes one layout.
  const fits = boxes.map(box => box.firstChild.offsetWidth <= box.offsetWidth);
  boxes.forEach((box, i) => box.classList.toggle("fits", fits[i]));
}

addEventListener("resize", fitTables);
addEventListener("toggle", () => requestAnimationFrame(fitTables), true);

// A touch screen has no tooltips, so a tap writes one beneath its chart.
addEventListener("click", ({ target }) => {
  const tip = target.closest(".chart :has(> title)")?.querySelector("title");
  if (!tip) return;
  const figure = tip.closest("figure");
  const line = figure.querySelector("output") ?? figure.appendChild(create("output"));
  line.value = tip.textContent;
});

fitTables();
showTarget();
