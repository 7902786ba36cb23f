// Searches and filters the list of runs, and puts any two side by side. Users' text is only ever set as text.
{
  const byId = (id) => document.getElementById(id);
  const make = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    for (const child of children) made.append(child);
    return made;
  };
  const runs = [...document.querySelectorAll(".run")];
  const picks = [...document.querySelectorAll(".pick")];
  const table = document.querySelector(".two-runs");

  const lines = new Map();
  const linesOf = (run) => {
    if (!lines.has(run)) lines.set(run, [...run.querySelectorAll("dl > div")].map(lineOf));
    return lines.get(run);
  };
  function lineOf(element) {
    const [label, value] = element.children;
    const link = value.querySelector("a");
    return {
      value,
      label: label.textContent,
      depth: element.classList[0],
      isList: element.matches(".as-list"),
      isLong: Boolean(link),
      text: value.matches(".none") ? null : (link ? byId(link.hash.slice(1)).lastChild : value).textContent,
    };
  }
  const folded = (text, said) =>
    make("details", "", make("summary", "", `${[...text].length.toLocaleString("en")} characters`), said);

  // As `Stretch.folded` in changes.py: a long text that both runs share keeps only its ends in view.
  function shared(text) {
    const all = [...text];
    if (all.length <= 600) return [text];
    const ends = [all.slice(0, 160), all.slice(-160).reverse()];
    const [head, tail] = ends.map((end) => [...end.join("").match(/.{120}\S{0,40}/su)[0]].length);
    const [start, middle, end] = [all.slice(0, head), all.slice(head, -tail), all.slice(-tail)];
    const summary = make("summary", "", `${middle.length.toLocaleString("en")} characters that both runs share`);
    return [start.join(""), make("details", "shared", summary, middle.join("")), end.join("")];
  }

  // The pairs of places in a longest common subsequence. Past the limit, the middle counts as changed.
  const MOST_TOKENS = 2000;
  function common(a, b) {
    let start = 0;
    let end = 0;
    const least = Math.min(a.length, b.length);
    while (start < least && a[start] === b[start]) start++;
    while (start + end < least && a.at(-1 - end) === b.at(-1 - end)) end++;
    const [n, m] = [a, b].map((one) => Math.min(one.length - start - end, MOST_TOKENS));
    const longest = Array.from({ length: n + 1 }, () => new Uint16Array(m + 1));
    for (let i = n - 1; i >= 0; i--)
      for (let j = m - 1; j >= 0; j--)
        longest[i][j] =
          a[start + i] === b[start + j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    const pairs = Array.from({ length: start }, (_, at) => [at, at]);
    for (let i = 0, j = 0; i < n && j < m; )
      if (a[start + i] === b[start + j]) pairs.push([start + i++, start + j++]);
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    for (let back = end; back > 0; back--) pairs.push([a.length - back, b.length - back]);
    return pairs;
  }

  // A word with the space after it, or one other character. Chinese, Japanese and Korean go by character.
  const TOKEN = /(?:(?![\u2e80-\ud7af])[\p{L}\p{N}_])+(?:[.,]\d+)* ?|\s+|./gsu;
  function marked(pair) {
    const isList = pair[0]?.isList;
    const folds = !isList && !(pair[0]?.isLong && pair[0].text === pair[1]?.text);
    const tokens = pair.map((line) => (isList ? line?.text?.split(/(\n)/) : line?.text?.match(TOKEN)) ?? []);
    const bare = tokens.map((own) => own.map((token) => token.replace(/(?<=\S) $/, "")));
    const pairs = isList ? [] : common(...bare);
    return tokens.map((own, side) => {
      const same = new Set(isList ? ["\n", ...tokens[1 - side]] : pairs.map((places) => places[side]));
      const stretches = [];
      own.forEach((token, at) => {
        const isChanged = !same.has(isList ? token : at);
        if (stretches.at(-1)?.isChanged === isChanged) stretches.at(-1).text += token;
        else stretches.push({ text: token, isChanged });
      });
      const said = make("div", "said");
      for (const { text, isChanged } of stretches)
        said.append(...(isChanged ? [make("mark", "", text)] : folds ? shared(text) : [text]));
      return said;
    });
  }

  function rowOf(...pair) {
    const cells = marked(pair).map((said, side) => {
      const line = pair[side];
      if (!line) return make("td", "");
      if (line.text === null) said = make("div", "said none", "not recorded");
      return make("td", line.depth, make("span", "label", line.label), line.isLong ? folded(line.text, said) : said);
    });
    return make("tr", pair[0] && pair[1] && pair[0].text === pair[1].text ? "" : "differs", ...cells);
  }

  // As `side_by_side` in whole_runs.py: lines pair up by their label and depth.
  function compare() {
    const chosen = picks.map((pick) => byId(`run-${pick.value}`));
    const [left, right] = chosen.map(linesOf);
    const keys = [left, right].map((own) => own.map((line) => line.depth + line.label));
    const body = make("tbody", "");
    let [i, j] = [0, 0];
    for (const [nextI, nextJ] of [...common(...keys), [left.length, right.length]]) {
      while (i < nextI) body.append(rowOf(left[i++], null));
      while (j < nextJ) body.append(rowOf(null, right[j++]));
      if (i < left.length) body.append(rowOf(left[i++], right[j++]));
    }
    table.tBodies[0].replaceWith(body);
    chosen.forEach((run, side) => {
      const heading = [run.querySelector("summary > span"), run.querySelector(".trace")];
      table.rows[0].cells[side].replaceChildren(...heading.map((part) => part.cloneNode(true)));
    });
    byId("why-these").hidden = true;
  }

  picks.forEach((pick, side) => {
    for (const run of runs) pick.add(new Option(run.firstElementChild.textContent, run.id.slice("run-".length)));
    pick.value = table.rows[0].cells[side].firstElementChild.textContent;
    pick.addEventListener("change", compare);
  });

  // A run that is opened gets its long texts in place, and the links that pick it.
  const prepared = new Set();
  function prepare(run) {
    prepared.add(run);
    for (const { isLong, text, value } of linesOf(run))
      if (isLong) value.replaceChildren(folded(text, make("div", "said", text)));
    const buttons = ["left", "right"].map((name, side) => {
      const button = make("button", "", `Put on the ${name}`);
      button.addEventListener("click", () => {
        picks[side].value = run.id.slice("run-".length);
        compare();
        picks[side].focus();
        byId("typical").scrollIntoView();
      });
      return button;
    });
    run.querySelector("dl").before(make("div", "", ...buttons));
  }
  for (const run of runs) run.addEventListener("toggle", () => run.open && !prepared.has(run) && prepare(run));

  const [search, arm, inCase, item] = ["search", "arm", "case", "item"].map((name) => byId(`run-${name}`));
  for (const [select, key] of [[arm, "arm"], [inCase, "case"]])
    for (const name of new Set(runs.map((run) => run.dataset[key]))) if (name) select.add(new Option(name, name));
  function filter() {
    const sought = search.value.trim().toLowerCase();
    const holds = (text) => text?.toLowerCase().includes(sought);
    const names = (run) => [...run.querySelectorAll(":scope > summary, .trace code")].map((one) => one.textContent);
    for (const run of runs)
      run.hidden = !(
        (!arm.value || run.dataset.arm === arm.value) &&
        (!inCase.value || run.dataset.case === inCase.value) &&
        (!item.value || run.dataset.items.split(" ").includes(item.value)) &&
        (!sought || names(run).some(holds) || linesOf(run).some((line) => holds(line.text)))
      );
    const [shown, all] = [runs.filter((run) => !run.hidden), runs].map((some) => some.length.toLocaleString("en"));
    byId("run-count").textContent = `${shown} of the ${all} runs in this page match.`;
  }
  for (const control of [search, arm, inCase, item]) control.addEventListener("input", filter);

  document.addEventListener("click", ({ target }) => {
    const asked = target.closest("a")?.dataset ?? {};
    if (asked.item) {
      [search.value, arm.value, inCase.value, item.value] = ["", "", "", asked.item];
      filter();
    } else if (asked.pair) {
      asked.pair.split(" ").forEach((id, side) => (picks[side].value = id));
      compare();
    }
  });
}
