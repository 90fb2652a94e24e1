// Fills what stands around the timeline: the program, the status, the list of events and the legend.
const EVENTS_AT_FIRST = 50;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** The element of each line of the program, by `file:line`. */
const codeLines = new Map();

function listProgram(goToLine) {
  const calls = run.rows.flatMap((row) => row.calls);
  const called = new Set(calls.map(({ file, line }) => `${file}:${line}`));
  const flawed = new Map(calls.filter((call) => call.finding).map((call) => [`${call.file}:${call.line}`, call.finding]));
  run.listings.forEach(({ name, lines }, file) => {
    byId("program").append(element("div", "file", name));
    lines.forEach(([number, text], index) => {
      const key = `${file}:${number}`;
      const skipped = number - 1 - (lines[index - 1]?.[0] ?? 0);
      if (skipped) byId("program").append(element("div", "skipped", `${count(skipped)} lines are left out`));
      const parts = [element("span", "here"), element("span", "number", number), element("code", "", text)];
      const line = element("div", "line", ...parts);
      line.dataset.line = number;
      if (called.has(key)) line.onclick = () => goToLine(file, number);
      line.classList.toggle("called", called.has(key));
      line.classList.toggle("flawed", flawed.has(key));
      line.title = run.findings[flawed.get(key)]?.text ?? "";
      codeLines.set(key, line);
      byId("program").append(line);
    });
  });
  byId("program").hidden = !run.listings.length;
  byId("player").classList.toggle("with-program", run.listings.length > 0);
}

/** Writes beside each line the ranks that are on it, and keeps one such line in sight. */
function showCurrentLines() {
  const pane = byId("program");
  for (const line of pane.querySelectorAll(".current")) {
    line.classList.remove("current", "stuck");
    line.firstChild.replaceChildren();
    line.firstChild.title = "";
  }
  const rowsOn = new Map();
  for (const row of run.rows) {
    const call = row.calls.findLast(({ start }) => start <= now());
    const line = call && !hasCome(call.end) && codeLines.get(`${call.file}:${call.line}`);
    if (line) rowsOn.set(line, [...(rowsOn.get(line) ?? []), row]);
  }
  for (const [line, rows] of rowsOn) {
    line.classList.add("current");
    line.classList.toggle("stuck", rows.some((row) => hasCome(row.stuck)));
    line.firstChild.textContent = writeRanks(rows.map((row) => row.rank));
    line.firstChild.title = `${rows.length > 1 ? "Ranks" : "Rank"} ${line.firstChild.textContent}`;
  }
  const isInSight = (line) => line.offsetTop >= pane.scrollTop + 20 && line.offsetTop + 20 <= pane.scrollTop + pane.clientHeight;
  const current = [...rowsOn.keys()];
  const marked = current.filter((line) => rowsOn.get(line).some((row) => row.is_marked));
  const wanted = marked.length ? marked : current;
  if (wanted.length && !wanted.some(isInSight)) pane.scrollTop = wanted[0].offsetTop - pane.clientHeight / 2;
}

function showStatus() {
  const [, stuck, finished] = run.tally.findLast(([time]) => time <= now()) ?? [0, 0, 0];
  const failed = fails ? `${count(stuck)} ${run.fate}, ` : "";
  const gaps = run.gaps.filter(covers(now())).map(({ text }) => `. ${text}`);
  byId("status").textContent =
    `At ${writeTime(now())}: ${count(run.ranks - stuck - finished)} working, ${failed}` +
    `${count(finished)} finished (step ${count(view.step + 1)} of ${count(steps.length)})${gaps.join("")}`;
}

function showEvents(most = EVENTS_AT_FIRST) {
  const all = events.get(now()) ?? [];
  const items = all.slice(0, most).map(({ text, isAlarm }) => element("li", isAlarm ? "alarm" : "", text));
  if (all.length > most) {
    const more = Object.assign(element("button", "", `Show ${count(all.length - most)} more`), { id: "more" });
    more.onclick = () => showEvents(Infinity);
    items.push(element("li", "", more));
  }
  byId("events").replaceChildren(...items);
  if (most < Infinity) byId("events").scrollTop = 0;
}

function listKeys() {
  const add = (name, draw) => {
    const sample = element("canvas", "");
    byId("keys").append(element("span", "", sample, name), " ");
    draw(prepare(sample, 14));
  };
  const area = (colour) => (pen) => Object.assign(pen, { fillStyle: colour }).fillRect(4, 2, 18, 10);
  const across = [[3, 7], [22, 7]];
  const has = (test) => run.messages.some(test);
  for (const { name, colour } of run.activities) add(name, area(colour));
  if (fails) add(run.fate, (pen) => (area(STUCK)(pen), hatch(pen, 4, 2, 18, 10, `${ALARM}66`)));
  for (const [purpose, { colour, width, glyph }] of Object.entries(run.purposes)) {
    if (!has((message) => message.purpose === purpose && message.ending === "received")) continue;
    add(purpose, (pen) => {
      stroke(pen, [across, headOf(across)], colour, width);
      if (glyph) drawGlyph(pen, glyph, across[0], 3, colour);
    });
  }
  if (run.messages.length > MOST_DARK_MESSAGES) add("many messages", area(`${INK}48`));
  if (has(({ ending }) => ending === "unclaimed")) {
    add(run.is_cut_off ? "not yet received" : "never received", (pen) => {
      stroke(pen, [across], ALARM, 1, [4, 3]);
      stroke(pen, crossAt([20, 7]), ALARM, 2);
    });
  }
  if (has(({ ending }) => ending === "short")) {
    add(run.is_cut_off ? "not yet arrived" : "never arrives", (pen) => stroke(pen, [across], INK, 1, [4, 3]));
  }
  for (const { name, colour, is_above } of run.epoch_styles) {
    const [edge, line] = is_above ? [11, 4] : [3, 10];
    add(name, (pen) => stroke(pen, [[[4, edge], [4, line], [22, line], [22, edge]]], colour, 2));
  }
  for (const [flaw, glyph] of new Map(Object.values(run.findings).map(({ flaw, glyph }) => [flaw, glyph]))) {
    add(flaw.toLowerCase(), (pen) => drawGlyph(pen, glyph, [13, 7], 5, ALARM));
  }
  if (run.path.length) add("critical path", (pen) => stroke(pen, [across], CRITICAL, 2.5));
  if (run.gaps.length) add("left out", (pen) => hatch(pen, 4, 2, 18, 10, MUTED));
  if (run.marked_cells.length) byId("keys").append(element("span", "", `▶ ${run.mark_means.toLowerCase()}`));
  const [cell, who] = run.ranks_per_cell > 1 ? [`${run.ranks_per_cell} ranks`, "one"] : ["a rank", "it"];
  const red = fails ? `, red once ${who} is ${run.fate}` : "";
  byId("cells").textContent = `Each square is ${cell}: blue while working, grey when finished${red}.`;
}
