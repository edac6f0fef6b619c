// Several runs side by side. The oracle is no agent, so it is listed last and has no rank.

const COLOURS = 6;

function leaderboardView(runs) {
  const byRate = (a, b) => (b.summary.pass_at_1 ?? -1) - (a.summary.pass_at_1 ?? -1);
  const agents = runs.filter((run) => !run.oracle).sort(byRate);
  const listed = [...agents, ...runs.filter((run) => run.oracle)];
  const colour = (run) => (run.oracle ? "faint" : `c${agents.indexOf(run) % COLOURS}`);
  const plotted = agents.filter((run) => compositeRate(run, "eva_a") !== null && compositeRate(run, "eva_x") !== null);
  const key = (shown) => legend(...shown.map((run) => [colour(run), runTitle(run)]));
  const absent = agents.filter((run) => !plotted.includes(run)).map((run) =>
    h("p.hint.why", `Missing for ${runTitle(run)}: ${whyMissing(run, compositeRate(run, "eva_a") === null ? "eva_a" : "eva_x")}`));
  return [
    h("h1", { tabindex: -1 }, "Leaderboard"),
    notices([...new Set(runs.flatMap((run) => run.provenance.slice(run.oracle ? 1 : 0)))], unlike(agents)),
    rankingCard(listed, agents, colour),
    agents.length > 0 && h("div.two",
      card("Reliability", "pass^k: all k trials pass.",
        curveChart(agents.map((run) => ({ kind: colour(run), name: runTitle(run), rates: run.curve.map((figures) => figures.pass_hat_k) }))),
        key(agents)),
      card("Accuracy against experience", null,
        plotted.length > 0 && [scatterChart(plotted.map((run) => ({
          kind: colour(run), name: runTitle(run), size: 6, accuracy: compositeRate(run, "eva_a"), experience: compositeRate(run, "eva_x"),
        }))), key(plotted)], absent)),
    matrixCard(listed),
  ];
}

const agentName = (run) => run.summary.agent.join(", ") || "no agent answered";
const runTitle = (run) => `${agentName(run)} (${run.name})`;

/** What makes the runs' figures unfit to set side by side. */
function unlike(runs) {
  const aspects = {
    scenarios: ({ scenarios }) => Object.entries(scenarios).map(([key, entry]) => [key, entry.digest]),
    caller: (summary) => summary.caller,
    judge: (summary) => summary.judge,
    conditions: (summary) => summary.settings.conditions,
    "use of audio": (summary) => summary.settings.text,
  };
  const names = Object.keys(aspects).filter((name) => new Set(runs.map((run) => JSON.stringify(aspects[name](run.summary)))).size > 1);
  return names.length ? [`These runs differ in their ${names.join(", ")}, so their figures do not compare like with like.`] : [];
}

function rankingCard(listed, agents, colour) {
  const k = Math.min(...listed.map((run) => run.summary.k));
  const rows = listed.map((run) => {
    const { summary } = run;
    const ranked = !run.oracle && summary.pass_at_1 !== null;
    const composite = (name) => (compositeRate(run, name) === null ? missing(whyMissing(run, name)) : percent(compositeRate(run, name)));
    const own = summary.usage.filter((usage) => usage.role === "agent" && !usage.service.startsWith("local"));
    const priced = own.length > 0 && own.every((usage) => usage.dollars !== null);
    return [
      ranked ? 1 + agents.filter((other) => other.summary.pass_at_1 > summary.pass_at_1).length : "–",
      [h("a.name", { href: `#${run.prefix}` }, h(`i.${colour(run)}`), agentName(run)),
        run.oracle && chip("checks the scenarios, and is no agent", "error"),
        h("p.hint", `${run.name} · ${plural(summary.trials, "trial")}`)],
      [rateBar(summary.pass_at_1), h("p.hint", summary.intervals.pass_at_1?.map((bound) => percent(bound, 0)).join(" to "))],
      ...(k > 1 ? [percent(run.curve[k - 1].pass_hat_k)] : []),
      composite("eva_a"),
      composite("eva_x"),
      ...["p50", "p95"].map((name) => (summary.latency_ms ? milliseconds(summary.latency_ms[name]) : missing(whyMissing(run, "response_latency")))),
      summary.errors,
      priced ? `$${(own.reduce((sum, usage) => sum + usage.dollars, 0) / run.calls.length).toFixed(3)}` : "n/a",
    ];
  });
  return card("Agents", "By pass@1. Where the 95% intervals overlap, the order may be chance.",
    table(["#", "Agent", "pass@1", ...(k > 1 ? [`pass^${k}`] : []), "Accuracy", "Experience", "Latency p50", "p95", "Errors", "Cost a call"], rows, 2));
}

/** A cell leads to the scenario's first trial that did not pass. */
function matrixCard(runs) {
  const calls = runs.map((run) => groupBy(run.calls.filter((call) => !call.confirmation), (call) => call.key));
  const keys = [...new Set(calls.flatMap((byKey) => [...byKey.keys()]))].sort();
  const rows = keys.map((key) => [h("span.name", key), ...runs.map((run, index) => {
    const own = calls[index].get(key);
    if (!own) return h("span.hint", "not run");
    const { trials, passes } = run.summary.scenarios[key];
    const kind = !trials ? "error" : passes === trials ? "passed" : "failed";
    const first = own.find((call) => call.outcome !== "passed") ?? own[0];
    return h(`a.chip.${kind}`, { href: callLink(run, first) }, trials ? `${MARKS[kind]} ${passes}/${trials}` : "error");
  })]);
  return card("Scenarios", "Trials passed.", table(["Scenario", ...runs.map(runTitle)], rows));
}
