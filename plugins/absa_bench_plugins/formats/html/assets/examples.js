// The example browser. examples.py describes the packing; a column is unpacked when it is first opened.

const PAGE = 40, NOBODY = "no second system", EVERY = "every example", WRONG = "A makes a mistake";
const DISAGREE = "A and B disagree", A_WINS = "A has fewer mistakes than B", B_WINS = "B has fewer mistakes than A";
const unpacked = new Map();
let data, matches = [];

function packedExamples() {
  const at = chosenColumn();
  if (!unpacked.has(at)) unpacked.set(at, JSON.parse($(`#examples-${at}`).textContent));
  return unpacked.get(at);
}

function answerOf(cell, index) {
  const [labels, mistakes, flags, output, shown, prompt] = cell.answers[index], { values } = data;
  return { cell, labels: values[labels], mistakes: values[mistakes], flags: values[flags], output: values[output], shown, prompt };
}

const chosenCells = () => [data.cells[$("#example-a").selectedIndex], data.cells[$("#example-b").selectedIndex - 1]].filter(Boolean);
const marked = (words, polarity) =>
  html("mark", { class: ["positive", "negative"].includes(polarity) ? polarity : "neutral", title: polarity }, words);

/** The text with its labels marked in place. Any that cannot be, as they overlap or are absent, follow it. */
function highlighted(text, labels) {
  const characters = [...text], parts = [], others = []; // Offsets count code points.
  let done = 0;
  for (const [aspect, polarity, start, end] of labels.toSorted((one, other) => one[2] - other[2])) {
    if (start === null || start < done) others.push(" ", html("span", { class: "quiet" }, "also "), marked(aspect, polarity));
    else parts.push(characters.slice(done, start).join(""), marked(characters.slice(start, (done = end)).join(""), polarity));
  }
  return html("span", { dir: "auto" }, parts, characters.slice(done).join(""), others);
}

function verdicts(answer, gold) {
  const tag = (words, bad = true) => html("span", { class: bad ? "tag bad" : "tag" }, words);
  const predicted = answer.labels.map(([aspect, polarity, , , ...more], at) => {
    const mistake = answer.mistakes.find(([, label]) => label === at);
    return html("span", {}, marked(aspect, polarity), ` ${more.join(", ")} `, mistake && tag(mistake[0]));
  });
  const lost = answer.mistakes.filter(([, label]) => label === null);
  return html("span", { class: "answer" }, predicted,
    lost.map(([kind, , at]) => html("span", { class: "quiet" }, `${[gold[at][0], ...gold[at].slice(4)].join(", ")} `, tag(kind))),
    !answer.mistakes.length && tag("correct", false), answer.flags.map((flag) => tag(`reply: ${flag}`, false)));
}

function inFull(answer, letter, text, gold) {
  const part = (title, content) => [html("h3", {}, title), content], { values } = data;
  const demonstrations = answer.shown.map((at) => html("li", {}, highlighted(...values[at].map((each) => values[each]))));
  return html("div", { class: "card" }, html("h2", {}, `${letter}: ${answer.cell.name}`),
    part("Prediction", highlighted(text, answer.labels)),
    gold.some((label) => label.length > 4) &&
      part("Gold", html("ol", {}, gold.map(([aspect, polarity, , , ...more]) => html("li", {}, marked(aspect, polarity), ` ${more.join(", ")}`)))),
    demonstrations.length > 0 && part("Demonstrations", html("ol", {}, demonstrations)),
    answer.prompt.length > 0 && part("Prompt", html("pre", {}, answer.prompt.map((at) => values[at]).join("\n"))),
    answer.output !== null && part("Raw reply", html("pre", {}, answer.output)));
}

function sentenceItem(index) {
  const [id, textAt, goldAt] = data.sentences[index], text = data.values[textAt], gold = data.values[goldAt];
  const answers = chosenCells().map((cell) => answerOf(cell, index));
  const item = html("details", {}, html("summary", {}, html("span", {}, id), highlighted(text, gold),
    answers.flatMap((answer, at) => [html("span", {}, "AB"[at]), verdicts(answer, gold)])));
  item.addEventListener("toggle", () =>
    item.append(html("div", { class: "opened" }, answers.map((answer, at) => inFull(answer, "AB"[at], text, gold)))), { once: true });
  return item;
}

/** Two answers agree if they make the same mistakes, whatever their order and spelling. */
const gist = ({ labels, mistakes }) =>
  JSON.stringify(mistakes.map(([, label, gold]) => JSON.stringify([labels[label]?.toSpliced(2, 2), gold]).toLowerCase()).sort());

function passes(filter, a, b) {
  if (filter === EVERY) return true;
  if (filter === WRONG) return a.mistakes.length > 0;
  if (filter === DISAGREE) return gist(a) !== gist(b);
  if (filter === A_WINS) return a.mistakes.length < b.mistakes.length;
  if (filter === B_WINS) return b.mistakes.length < a.mistakes.length;
  return a.mistakes.some(([kind]) => filter === `A: ${kind}`) || a.flags.some((flag) => filter === `A: ${flag}`);
}

function search() {
  const cells = chosenCells(), words = $("#example-search").value.toLowerCase().split(/\s+/);
  const answers = data.sentences.map((_, index) => cells.map((cell) => answerOf(cell, index)));
  const kinds = new Set(answers.flatMap(([a]) => [...a.mistakes.map(([kind]) => kind), ...a.flags]));
  const paired = cells.length > 1 ? [DISAGREE, A_WINS, B_WINS] : [];
  offer($("#example-kind"), [EVERY, ...paired, WRONG, ...[...kinds].sort().map((kind) => `A: ${kind}`)], EVERY);
  const filter = $("#example-kind").value;
  matches = [...data.sentences.keys()].filter((index) => {
    const [id, text] = data.sentences[index], own = answers[index];
    const searched = [id, data.values[text], ...own.map(({ output }) => output)].join("\n").toLowerCase();
    return words.every((word) => searched.includes(word)) && passes(filter, ...own);
  });
  $("#found").textContent = `${matches.length} of ${data.sentences.length} examples, with their gold labels marked`;
  $("#sentences").replaceChildren();
  showMore();
}

function showMore() {
  const list = $("#sentences"), shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + PAGE).map(sentenceItem));
  $("#more").hidden = list.childElementCount === matches.length;
  return list.children[shown];
}

function browse(column) {
  data = packedExamples();
  $("#browser").hidden = !data;
  $("#no-examples").hidden = Boolean(data);
  $("#no-examples").textContent = `This report holds no predictions for ${column.name}.`;
  if (!data) return;
  const names = data.cells.map(({ name }) => name), best = column.systems[bestFirst(column)[0]];
  offer($("#example-a"), names, data.cells.find(({ system }) => system === best)?.name ?? names[0]);
  offer($("#example-b"), [NOBODY, ...names], NOBODY);
  search();
}

function showDisagreements(...systems) {
  browse(summary.columns[chosenColumn()]);
  const [a, b] = systems.map((wanted) => data.cells.findIndex(({ system }) => system === wanted));
  $("#example-a").selectedIndex = Math.max(a, 0);
  $("#example-b").selectedIndex = b + 1;
  $("#example-search").value = "";
  offer($("#example-kind"), [DISAGREE], DISAGREE);
  location.hash = "#examples";
}

painters.set("examples", browse);
for (const select of $$("#filters select")) select.addEventListener("change", search);
$("#example-search").addEventListener("input", search);
$("#more").addEventListener("click", () => showMore().firstChild.focus());
