// Which view the address names, the keys, and the theme.
//
// One run:  #  is its overview, #change-date-2 a call, and #change-date-2/1 that call's first attempt.
// Several:  #  is the leaderboard, and the same addresses follow the run's number: #2/ and #2/change-date-2.

const readData = (id) => JSON.parse(document.getElementById(`data/${id}`).textContent);
const RUNS = readData("runs");
RUNS.forEach((run, index) => Object.assign(run, { index, prefix: RUNS.length > 1 ? `${index + 1}/` : "" }));

/** The view on show: its `content`, its `trail` of `[text, link]`, and for a call its `player` and `steps`. */
let current = {};

function viewAt(address) {
  const parts = address.split("/");
  const run = RUNS.length > 1 ? RUNS[parts.shift() - 1] : RUNS[0];
  const trail = RUNS.length > 1 ? [["Leaderboard", "#"]] : [];
  if (!run) return { content: leaderboardView(RUNS), trail };
  trail.push([run.name, `#${run.prefix}`]);
  const index = run.calls.findIndex((call) => call.anchor === parts[0]);
  if (index < 0) {
    return { content: [parts[0] ? notices([`This run has no call ${parts[0]}.`], [], true) : null, overviewView(run)], trail };
  }
  const call = run.calls[index];
  const trouble = [...run.calls.slice(index + 1), ...run.calls.slice(0, index)].find((other) => other.outcome !== "passed");
  const steps = [["p", "Previous", run.calls[index - 1]], ["n", "Next", run.calls[index + 1]], ["f", "Next not passed", trouble]]
    .filter(([, , target]) => target).map(([key, text, target]) => ({ key, text, href: callLink(run, target) }));
  trail.push([`${call.key}, trial ${call.trial}`, callLink(run, call)]);
  return { ...callView(run, index, Number(parts[1])), trail, steps };
}

function address() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1);
  }
}

function render(event) {
  const left = current.trail?.at(-1)[1];
  current.player?.pause();
  current = viewAt(address());
  const steps = current.steps?.map(({ key, text, href }) => h("a", { href, "aria-keyshortcuts": key }, text, h("kbd", key)));
  const view = h("main", { id: "view" }, steps?.length > 0 && h("nav.steps", { "aria-label": "Other calls" }, steps), current.content);
  document.getElementById("view").replaceWith(view);
  document.getElementById("trail").replaceChildren(...current.trail.map(([text, href]) => h("a", { href }, text)));
  document.title = `${view.querySelector("h1").textContent} · voiceeval`;
  if (!event) return;
  // Back from a call, the focus returns to its place in the grid.
  const cell = [...view.querySelectorAll("tr:not([hidden]) a.cell")].find((link) => link.getAttribute("href") === left);
  scrollTo(0, 0);
  (cell ?? view.querySelector("h1")).focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=search], select")) return;
  const link = event.key === "Escape" ? current.trail.at(-2)?.[1] : current.steps?.find(({ key }) => key === event.key)?.href;
  const search = document.getElementById("search");
  if (link) location.hash = link;
  else if (event.key === "/" && search) search.focus();
  else if (event.key === " " && current.player?.audio && !event.target.matches("button, summary")) current.player.toggle();
  else return;
  event.preventDefault();
}

function offerThemes() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const other = () => ((root.style.colorScheme || (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const label = () => (button.textContent = `${sentence(other())} theme`);
  button.addEventListener("click", () => {
    root.style.colorScheme = other();
    label();
  });
  system.addEventListener("change", label);
  label();
  button.hidden = false;
}

addEventListener("hashchange", render);
addEventListener("keydown", onKey);
offerThemes();
render();
