// Views, the chosen dataset and the theme. Data only ever enters the page as text nodes and attributes.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const summary = JSON.parse($("#summary").textContent);
const painters = new Map(); // By view, what draws it for a column.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Offer `names` in a select, keeping its choice if that is still among them. */
function offer(select, names, fallback) {
  const kept = names.includes(select.value) ? select.value : fallback;
  select.replaceChildren(...names.map((name) => new Option(name, name)));
  select.value = kept;
}

const chosenColumn = () => Number($("#columns :checked").value);
const holm = (column, one, other) => (one === other ? 1 : column.holm[Math.max(one, other)][Math.min(one, other)]);
const bestFirst = (column) => [...column.systems.keys()].sort((a, b) => column.scores[b][0] - column.scores[a][0]);

function show() {
  const view = $$("nav a").some((link) => link.hash === location.hash) ? location.hash.slice(1) : "leaderboard";
  for (const section of $$("[data-view]")) section.hidden = section.dataset.view !== view;
  for (const link of $$("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  for (const part of $$("[data-column]")) part.hidden = Number(part.dataset.column) !== chosenColumn();
  $("#columns").hidden = view === "leaderboard" || view === "provenance" || summary.columns.length < 2;
  painters.get(view)?.(summary.columns[chosenColumn()]);
}

document.body.classList.add("live");
addEventListener("DOMContentLoaded", show);
addEventListener("hashchange", show);
$("#columns").addEventListener("change", show);
$("#theme").addEventListener("click", () => {
  const root = document.documentElement.style;
  const dark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = dark ? "light" : "dark";
});
