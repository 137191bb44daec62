// The report's period: what to fix, which nodes failed when, and what that cost.

const hoursInWords = (value) => (isNumber(value) ? duration(value * HOUR) : MISSING);
const firstOf = (shown, all, text) => all > shown && `These are the ${count(shown)} ${text} of ${count(all)}.`;

// As in page.css.
const FOLDED_ROWS = 7;

function unfolder(list, text) {
  list.classList.add("folded");
  const button = opens(text, () => {
    list.classList.remove("folded");
    button.remove();
  });
  button.classList.add("more");
  return button;
}

function repairFigure({ repair, lack }, details) {
  const title = "What to fix";
  if (!repair) return figure(title, "", note(lack));
  if (repair.nodes.length === 0) return figure(title, "", note("Nothing in the log speaks against any node."));
  const caption = sentences(`The nodes likeliest to fail within ${duration(repair.horizon_seconds)} of ${minuteOf(repair.at)}.`,
    firstOf(repair.nodes.length, repair.count, "first"), ZONE !== SITE_ZONE && `The reasons' dates are in ${SITE_ZONE}.`, repair.fallback);
  const list = table([
    { name: "Node", value: (row) => row.node, format: (name) => details.nodeLink(name) },
    numberColumn("Risk", (row) => row.probability, riskOf),
    { name: "Reasons", kind: "prose", value: (row) => row.reasons.join("; "), format: (text, row) => [row.down && html("b", { class: "down" }, "Down now. "), text] },
  ], repair.nodes);
  const record = repair.failing > 0 && `In past weeks, such a list named ${count(repair.hits)} of the ${counted(repair.failing, "node")} that failed next.`;
  return figure(title, caption, [list, repair.nodes.length > FOLDED_ROWS && unfolder(list, `Show all ${repair.nodes.length}`),
    html("p", { class: "caption" }, sentences(record, repair.verdict)),
    repair.host_list && html("details", {}, html("summary", {}, "As a Slurm host list"), html("code", {}, repair.host_list))], "long");
}

function downtimeFigure({ causes, figures }) {
  const MOST = 6;
  const [key, unit, format] = figures.down_hours > 0 ? ["down_hours", "Node-hours down", rounded] : ["outages", "Outages", count];
  const title = figures.down_hours > 0 ? "Causes by downtime" : "Causes by outages";
  const rows = causes.filter((cause) => cause[key] > 0);
  if (rows.length === 0) return figure(title, "There was no outage.");
  if (rows.length === 1) return figure(title, `All ${figures.down_hours > 0 ? "downtime has" : "outages have"} one cause, “${rows[0].name}”.`);
  const bars = rows.slice(0, rows.length > MOST ? MOST - 1 : MOST).map((cause) => ({ name: cause.name, value: cause[key], colour: VERMILION }));
  if (rows.length > MOST) bars.push({ name: "all others", value: figures[key] - sum(bars.map((bar) => bar.value)), colour: GREY });
  const across = amountAxis(unit, bars.map((bar) => bar.value), compact, key === "outages" ? 1 : 0);
  across.ticks = across.ticks.filter((_, index) => across.ticks.length < 6 || index % 2 === 0);
  return figure(title, "", barChart(across, bars.map((bar) => ({ ...bar, text: format(bar.value) })), { width: 350, rowHeight: 20, right: 52, longest: 20 }));
}

function newTypeDigest({ new_types: types }) {
  const MOST = 3;
  const title = "New message types";
  if (!types) return figure(title, "The log begins with this period, so nothing tells which are new.");
  if (types.count === 0) return figure(title, "Every type in this period had been seen before.");
  return figure(title, [html("a", { href: "#new-types" }, counted(types.count, "type")), " first appeared in this period."],
    html("ul", {}, types.rows.slice(0, MOST).map((row) => html("li", {}, `${shortened(row.type.replace(/ \(fatal\)$/, ""), 70)}: ${counted(row.records, row.fatal ? "fatal record" : "record")}`))));
}

const firstSection = (period, details) => html("section", { class: "first" },
  html("div", { class: "figures" }, repairFigure(period, details), html("div", {}, downtimeFigure(period), newTypeDigest(period))));

// `draw` is given a view of the map and the figures of its span.
function bySpan({ map, figures, whole_log: all }, draw) {
  const views = map.views.map((view, index) => ({ name: ["The period", "The whole log"][index], content: draw(view, [figures, all][index]) }));
  return html("div", { class: "wide" }, switcher("Show:", views));
}

function mapSection(period, details) {
  const { map } = period;
  const most = Math.max(...map.rows.map((row) => row.nodes));
  const drawn = sum(map.rows.map((row) => row.nodes));
  const caption = sentences(map.omits_healthy && drawn < map.nodes && `Only the ${map.rough ? "roughly " : ""}${count(drawn)} that were ever out of service are drawn.`,
    most > 1 ? `A row is up to ${map.rough ? "about " : ""}${count(most)} nodes.` : "A row is a node.",
    "A bad node is a line of marks, and a mass failure a blue column. Click a mark or a name for its records.");
  return section("Nodes against time", "", bySpan(period, (view) =>
    figure(`${counted(map.nodes, "node")}${map.level ? ` by ${map.level}` : ""}, ${view.span.map(minuteOf).join(" to ")}`, caption,
      view.cells.length > 0 ? nodeMap(map, view, details) : note("No node was out of service."))));
}

function outageSection(period, details) {
  return section("Outages", "", bySpan(period, ({ span: [first, last] }, figures) => {
    const outages = details.outages.filter(({ start }) => start >= first && start <= last);
    if (figures.outages === 0) return note("There was no outage.");
    const caption = sentences(outages.length < figures.outages &&
      `The page holds ${count(outages.length)}: the ${details.hasEnds ? "longest" : "latest"}, and some of each bad node's. “rasmine export DIR outages” lists them all.`,
    "Click a heading to sort, and a time or a node to see its records.", outages.length > 20 && "A print shows the first 20.");
    return figure(`${counted(figures.outages, "outage")}, ${[first, last].map(minuteOf).join(" to ")}`, caption,
      searchable(details.outageTable(outages), "Find a node or a cause"), "brief long");
  }));
}

function costSection({ causes, cause_count: allCauses, months, month_count: allMonths, whole_log: all }) {
  const hasEnds = isNumber(all.availability), hasJobs = all.victims !== undefined;
  const availability = (share, row) =>
    (isNumber(share) ? `${row.outages_without_length > 0 ? "≤ " : ""}${(100 * share).toFixed(3)}%` : row.observed_hours === 0 ? "not observed" : MISSING);
  const ifKnown = (format) => (value) => (isNumber(value) ? format(value) : MISSING);
  const ifObserved = (format) => (value, row) => (row.observed_hours === 0 && row.outages === 0 ? MISSING : format(value, row));
  const tableOf = (name, rows, ...more) => table([
    textColumn(name, (row) => row.name, "prose"),
    numberColumn("Outages", (row) => row.outages, ifObserved(count)),
    hasEnds && numberColumn("Node-hours down", (row) => row.down_hours, ifObserved((hours, row) => (hours === 0 && row.outages_without_length > 0 ? "not known" : tenths(hours)))),
    hasEnds && numberColumn("Median repair", (row) => row.median_hours_to_repair, hoursInWords),
    ...more,
    hasJobs && numberColumn("Jobs killed", (row) => row.victims, ifKnown(count)),
    hasJobs && numberColumn("By chance", (row) => row.victims_by_chance, ifKnown(rounded)),
    hasJobs && numberColumn("Node-hours lost", (row) => row.node_hours_lost, ifKnown(tenths)),
  ].filter(Boolean), rows);
  return section("Causes and months", "",
    causes.length > 0 && figure("The period by cause",
      sentences("The cause is the category of the first record or reason that tells what broke.", hasJobs && "“By chance” is how many jobs would have ended near these failures anyway.", firstOf(causes.length, allCauses, "costliest")), tableOf("Cause", causes), "wide"),
    months.length > 1 && figure("The log by month",
      sentences(`Months are in ${SITE_ZONE}. An outage counts where it began, and its hours where they fell.`, firstOf(months.length, allMonths, "last")),
      tableOf("Month", [...months].reverse(), hasEnds && numberColumn("Availability", (row) => row.availability, availability)), "wide long"));
}

function newTypeSection({ new_types: types, anonymized }, details) {
  if (!types?.count) return null;
  const caption = sentences("The fatal ones come first, and then the commonest. Their records are counted to the log's end.", firstOf(types.rows.length, types.count, "first"));
  return Object.assign(section("New message types", "", figure(`${counted(types.count, "type")} first seen in the period`, caption, table([
    textColumn("First seen", (row) => minuteOf(row.time)),
    { name: "At", value: (row) => row.location, format: (name) => details.nodeLink(name) },
    textColumn("Type", (row) => row.type, "prose"),
    textColumn("Category", (row) => row.category + (row.fatal ? ", fatal" : ""), "prose"),
    numberColumn("Records", (row) => row.records),
    !anonymized && textColumn("First message", (row) => row.message, "code"),
  ].filter(Boolean), types.rows), "wide long")), { id: "new-types" });
}

function periodSections(period) {
  if (!period.map) return [];
  const details = new Details(period);
  const { since, until } = period.query;
  const options = sentences(since && `--since ${since}`, until && `--until ${until}`).replaceAll(".000000", "");
  const terms = glossary({
    Outage: "one node's time out of service, from its first fatal record to its return.",
    "Mass failure": "outages on more than 8 nodes, each within 5 minutes of the one before. All others are a node's own.",
    Availability: "the share of all nodes' time that was not spent in an outage.",
    ...(details.hasJobs && {
      "Killed job": "one that did not complete, and ended within minutes of a fatal record on one of its nodes.",
      "Node-hours lost": "the killed jobs' nodes times their run time.",
    }),
  });
  terms.append(commandNote("The period's figures are those of", `outages DIR ${options}`));
  const failed = period.map.views.some((view) => view.cells.length > 0);
  return [firstSection(period, details), failed && mapSection(period, details), failed && outageSection(period, details),
    failed && costSection(period), newTypeSection(period, details), terms];
}
