// Head to head: one pair in words, and every pair in a matrix.

const signed = (gap) => (gap < -0.05 ? "−" : "+") + Math.abs(gap).toFixed(1);
const duelists = () => [$("#duel-a").selectedIndex, $("#duel-b").selectedIndex];

function judge() {
  const column = summary.columns[chosenColumn()], [a, b] = duelists().map((place) => bestFirst(column)[place]);
  for (const cell of $$("#pairs .chosen")) cell.classList.remove("chosen");
  $("#disagreements").hidden = a === b || $(`#examples-${chosenColumn()}`).firstChild.length < 5;
  if (a === b) return $("#verdict").replaceChildren("Choose two systems that have scores.");
  const p = holm(column, a, b), gap = column.scores[a][0] - column.scores[b][0];
  const score = (at) => { const [f1, low, high] = column.scores[at].map((each) => each.toFixed(1)); return `${f1} (${low}–${high})`; };
  $("#verdict").replaceChildren(
    html("b", {}, p >= 0.05 ? "These two cannot be told apart. " : `${gap > 0 ? "A" : "B"} is better. `),
    `A scores ${score(a)} and B ${score(b)}: a difference of ${signed(gap)} F1, corrected p ${p ? `= ${p}` : "< 0.001"}.`);
  const [row, place] = duelists();
  $("#pairs").tBodies[0].rows[row].cells[place + 1].classList.add("chosen");
}

painters.set("duel", (column) => {
  const order = bestFirst(column), names = order.map((at) => column.systems[at]);
  offer($("#duel-a"), names, names[0]);
  offer($("#duel-b"), names, names[1] ?? names[0]);
  const cell = (one, other) => {
    const gap = column.scores[one][0] - column.scores[other][0], apart = holm(column, one, other) < 0.05;
    return html("td", { class: apart ? (gap > 0 ? "better" : "worse") : "" }, one === other ? "·" : signed(gap));
  };
  $("#pairs").replaceChildren(
    html("thead", {}, html("tr", {}, html("td", {}), names.map((name, at) => html("th", { scope: "col", title: name }, String(at + 1))))),
    html("tbody", {}, order.map((one, at) =>
      html("tr", {}, html("th", { scope: "row" }, `${at + 1}. ${names[at]}`), order.map((other) => cell(one, other))))));
  judge();
});

for (const select of $$("#duel-a, #duel-b")) select.addEventListener("change", judge);
$("#pairs").addEventListener("click", ({ target }) => {
  if (!target.matches("tbody td")) return;
  $("#duel-a").selectedIndex = target.parentElement.sectionRowIndex;
  $("#duel-b").selectedIndex = target.cellIndex - 1;
  judge();
});
$("#disagreements").addEventListener("click", () => showDisagreements($("#duel-a").value, $("#duel-b").value));
