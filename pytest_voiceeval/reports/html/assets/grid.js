// The grid of scenarios by trials. It is one stop for Tab, and the arrow keys move within it.

const callLink = (run, call) => `#${run.prefix}${call.anchor}`;

function gridCard(run) {
  const byKey = groupBy(run.calls, (call) => call.key);
  const share = (entry) => (entry.trials ? entry.passes / entry.trials : entry.errors ? 0 : 1);
  const rows = Object.entries(run.summary.scenarios)
    .sort(([, a], [, b]) => share(a) - share(b) || b.errors - a.errors)
    .map(([key, entry]) => gridRow(run, key, entry, byKey.get(key) ?? []));
  const nothing = empty("No scenario matches.");
  const filter = (run.filter ??= { text: "", troubled: false });
  const search = h("input", { type: "search", id: "search", placeholder: "Filter by name or tag", "aria-label": "Filter by name or tag", value: filter.text, oninput: refresh });
  const troubled = h("input", { type: "checkbox", checked: filter.troubled, onchange: refresh });
  const grid = h("div.grid", { onkeydown: moveInGrid, onfocusin: (event) => makeStop(grid, event.target) },
    table(["Scenario", "Trials", "Passed", "Latency"], [], 2));
  for (const row of rows) grid.querySelector("tbody").append(row.element);

  function refresh() {
    Object.assign(filter, { text: search.value, troubled: troubled.checked });
    const wanted = filter.text.trim().toLowerCase();
    for (const row of rows) row.element.hidden = !row.text.includes(wanted) || (filter.troubled && row.clean);
    nothing.hidden = rows.some((row) => !row.element.hidden);
    makeStop(grid, grid.querySelector("tr:not([hidden]) a"));
  }
  refresh();
  return card("Scenarios", "Worst first. Each square opens a call.",
    h("div.filters", search, h("label", troubled, " Only those with failures or errors")), grid, nothing);
}

function gridRow(run, key, entry, calls) {
  const tags = calls[0]?.tags ?? [];
  const cell = (call) => {
    const label = `${key}, ${call.confirmation ? "further call" : "trial"} ${call.trial}: ${call.outcome}`;
    return h(`a.cell.${call.outcome}.${call.confirmation ? "further" : ""}`,
      { href: callLink(run, call), tabindex: -1, "aria-label": label, title: [label, call.gist].join("\n").trim() },
      MARKS[call.outcome]);
  };
  const further = calls.filter((call) => call.confirmation);
  const element = h("tr",
    h("td", h("span.name", key), h("span.tags", tags.join(" · "))),
    h("td", h("div.cells",
      calls.filter((call) => !call.confirmation).map(cell),
      range(entry.not_run ?? 0).map(() => h("span.cell.unrun", { title: "not run", role: "img", "aria-label": "not run" }, "–")),
      further.length > 0 && [h("span.hint", "to confirm"), further.map(cell)])),
    h("td.number", `${entry.passes}/${entry.trials}`),
    h("td.number", milliseconds(entry.scores.response_latency)));
  return { element, text: [key, ...tags].join("\n").toLowerCase(), clean: entry.passes === entry.trials && !entry.errors };
}

function makeStop(grid, cell) {
  if (!cell?.matches("a.cell")) return;
  grid.querySelector("a[tabindex='0']")?.setAttribute("tabindex", -1);
  cell.tabIndex = 0;
}

function moveInGrid(event) {
  const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  if (!move || event.altKey || event.metaKey || !event.target.matches("a.cell")) return;
  event.preventDefault();
  const rows = [...event.currentTarget.querySelectorAll("tr:not([hidden]):has(a)")].map((row) => [...row.querySelectorAll("a")]);
  const row = rows.findIndex((cells) => cells.includes(event.target));
  const cells = rows[row + move[0]] ?? [];
  cells[Math.min(cells.length - 1, rows[row].indexOf(event.target) + move[1])]?.focus();
}
