// Sorting any table; filtering the leaderboard, and showing a score's ties in it.

for (const table of $$(".sortable")) {
  const body = table.tBodies[0], original = [...body.rows], headings = [...[...table.tHead.rows].at(-1).cells];
  headings.forEach((heading, index) => heading.querySelector("button")?.addEventListener("click", () => {
    const turns = index ? ["descending", "ascending", null] : ["ascending", "descending", null];
    const order = turns[(turns.indexOf(heading.ariaSort) + 1) % 3], sign = order === "ascending" ? 1 : -1;
    const compare = (one, other) => {
      const [a, b] = [one, other].map((row) => (index ? row.cells[index]?.dataset.value : row.cells[0].textContent));
      if (!a || !b) return !a - !b; // Rows without a value come last either way.
      return sign * (index ? a - b : a.localeCompare(b, undefined, { numeric: true }));
    };
    for (const each of headings) each.ariaSort = each === heading ? order : null;
    table.classList.toggle("sorted", order !== null);
    body.replaceChildren(...(order ? original.toSorted(compare) : original));
  }));
}

const boardRows = [...$("#board").tBodies[0].rows];

function fitHeadings() {
  const datasets = $$("#board .dataset"), shown = $$("#board thead tr:last-child th").filter((each) => getComputedStyle(each).display !== "none");
  for (const heading of datasets) heading.colSpan = (shown.length - 1) / datasets.length;
  for (const heading of $$("#board .section th")) heading.colSpan = shown.length;
}
painters.set("leaderboard", fitHeadings);
for (const box of $$("#show-more, #show-quoted")) box.addEventListener("change", fitHeadings);

$("#system-filter").addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  let any = false;
  for (const row of boardRows.toReversed()) {
    const isSection = row.matches(".section"), name = row.cells[0].textContent.toLowerCase();
    row.hidden = !(isSection ? any : words.every((word) => name.includes(word)));
    any = !isSection && (any || !row.hidden);
  }
});

function showTies(cell) {
  const place = (each) => each.dataset.at.split(" ").map(Number), [column, system] = cell ? place(cell) : [];
  for (const other of $$("#board [data-at]")) {
    const [own, rival] = place(other);
    other.classList.toggle("tied", own === column && holm(summary.columns[own], system, rival) >= 0.05);
  }
}
$("#board").addEventListener("pointerover", ({ target }) => showTies(target.closest("[data-at]")));
$("#board").addEventListener("mouseleave", () => showTies(null));
