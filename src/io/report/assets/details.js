// What a node or an outage opens to.

const opens = (text, open) => {
  const button = html("button", { class: "opens" }, text);
  button.addEventListener("click", open);
  return button;
};

function showDialog(title, ...content) {
  document.querySelector("dialog")?.remove();
  const close = html("button", {}, "Close");
  const dialog = html("dialog", { "aria-label": title }, html("div", { class: "controls" }, close), html("h2", {}, title), content);
  close.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.querySelector("main").append(dialog);
  dialog.showModal();
}

// A word that a shell takes as it is.
const shellWord = (text) => (/^[\w.:+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const utcOf = (time) => new Date(1000 * time).toISOString().replace(".000", "");
const commandNote = (lead, command) => html("p", { class: "caption" }, `${lead} `, html("code", {}, `rasmine ${command}`));
const sentences = (...parts) => parts.filter(Boolean).join(" ");

// The outages that the page holds, with their nodes and records.
class Details {
  constructor({ details: { nodes, outages, texts }, map, repair, whole_log: all, anonymized }) {
    Object.assign(this, { texts, repair, anonymized, level: map.level, hasJobs: all.victims !== undefined, hasEnds: isNumber(all.availability) });
    const named = nodes.map((node) => ({ ...node, place: texts[node.place], outages: [] }));
    this.nodes = new Map(named.map((node) => [node.name, node]));
    this.outages = outages.map(({ node, category, text, victims = [0, 0], ...rest }) =>
      ({ ...rest, node: named[node], category: texts[category], text: texts[text] ?? "", victims: victims[0], lost: victims[1] / HOUR }));
    this.outages.sort((a, b) => b.start - a.start);
    for (const outage of this.outages) outage.node.outages.push(outage);
  }

  nodeLink(name) {
    return this.nodes.has(name) ? opens(name, () => this.showNode(name)) : name;
  }

  outageTable(outages, { withNodes = true } = {}) {
    const length = (value, outage) => (value >= 0 ? `${duration(value)}${outage.awaits_return ? ", still down" : ""}` : MISSING);
    return table([
      { name: "Start", value: (outage) => secondOf(outage.start), format: (text, outage) => opens(text, () => this.showOutage(outage)) },
      withNodes && { name: "Node", value: (outage) => outage.node.name, format: (name) => this.nodeLink(name) },
      this.hasEnds && numberColumn("Down for", (outage) => outage.length ?? -1, length),
      textColumn("Cause", (outage) => outage.category + (outage.mass ? ", in a mass failure" : ""), "prose"),
      this.hasJobs && numberColumn("Jobs killed", (outage) => outage.victims),
      this.hasJobs && numberColumn("Node-hours lost", (outage) => outage.lost, tenths),
      textColumn("First record", (outage) => outage.text, "code"),
    ].filter(Boolean), outages);
  }

  recordFigure(title, records, origin) {
    if (!records) return note("The page had no room for these records.");
    if (records.length === 0) return figure(title, "There are none.");
    const text = (index) => (record) => this.texts[record[index]];
    return figure(title, "At most 12: the fatal ones, which are highlighted, and then those of the rarest types.", table([
      textColumn("Time", (record) => secondOf(origin + record[0])),
      textColumn("Location", text(1), "prose"),
      textColumn("Type", text(2), "prose"),
      !this.anonymized && textColumn("Message", text(4), "code"),
    ].filter(Boolean), records, (record) => record[3] === 1));
  }

  showOutage(outage) {
    const { node, start, end, length, mass } = outage;
    const ending = end !== undefined ? `It was back at ${minuteOf(end)}, after ${duration(length)}.`
      : outage.awaits_return ? "The log shows no return to service." : "The log does not tell for how long.";
    showDialog(`Outage of ${node.name}`,
      html("p", {}, this.nodeLink(node.name), " ", sentences(`failed at ${secondOf(start)} ${ZONE} (${outage.category})${mass ? ", in a mass failure" : ""}.`, ending,
        this.hasJobs && (outage.victims > 0 ? `That killed ${counted(outage.victims, "job")} and lost ${tenths(outage.lost)} node-hours.` : "No job was killed."))),
      this.recordFigure("Records within an hour", outage.records, Math.floor(start)),
      !this.anonymized && commandNote("For more:", `explain DIR --node=${shellWord(node.name)} --time ${utcOf(start)}`));
  }

  showNode(name) {
    const node = this.nodes.get(name);
    const listed = this.repair?.nodes.find((entry) => entry.node === name);
    const all = node.own + node.mass;
    const latest = node.outages[0];
    showDialog(node.place ? `${name}, in ${placeName(this.level, node.place)}` : name,
      html("p", {}, sentences(`In the whole log it had ${counted(node.own, "outage")} of its own${node.mass > 0 ? `, and ${count(node.mass)} in mass failures` : ""}.`,
        node.down > 0 && `It was down for ${duration(node.down)}.`, node.victims > 0 && `That killed ${counted(node.victims, "job")}.`)),
      listed && html("p", {}, `It is on the repair list, with a risk of ${riskOf(listed.probability)}: ${listed.reasons.join("; ")}.`),
      latest && figure("Outages", `${node.outages.length < all ? `The page holds ${count(node.outages.length)} of the ${count(all)}. ` : ""}Each opens to its records.`,
        this.outageTable(node.outages, { withNodes: false })),
      node.records?.length > 0 ? this.recordFigure("Records of the log's last 28 days", node.records, 0)
        : latest && this.recordFigure(`Records within an hour of ${minuteOf(latest.start)}`, latest.records, Math.floor(latest.start)),
      !this.anonymized && commandNote("For all of its records:", `search DIR --location=${shellWord(name)}`));
  }
}

const placeName = (level, place) => (place.toLowerCase().startsWith(level) ? place : `${level} ${place}`);
const riskOf = (probability) => `${(100 * Math.min(probability, 0.999)).toFixed(1)}%`;
