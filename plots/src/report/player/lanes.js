// Draws the timeline and the squares of the ranks, and finds what lies under the pointer.
const [INK, MUTED, ALARM, STUCK, DONE, WORKING] = ["#1a1a1a", "#555555", "#b2182b", "#e9a5a5", "#dddddd", "#6699cc"];
const CRITICAL = "#d55e00";
const FONT = "12px system-ui, sans-serif";
const AXIS_HEIGHT = 22;
const LABEL_HEIGHT = 13;
/** More messages than this are drawn as one pale layer, so that they hide no call. */
const MOST_DARK_MESSAGES = 400;

const lanes = byId("lanes");
const layout = { gutter: 0, row: 0, side: 0, columns: 1 };
const plotWidth = () => lanes.clientWidth - layout.gutter - 24;
const plotHeight = () => run.rows.length * layout.row + 8;
const xOf = (time) => layout.gutter + ((time - view.from) / (view.to - view.from)) * plotWidth();
const timeAt = (x) => view.from + ((x - layout.gutter) / plotWidth()) * (view.to - view.from);
const yOf = (row) => (row + 0.5) * layout.row + 4;
const halfBar = () => layout.row * (run.epoch_styles.length ? 0.25 : 0.36);

/** A cleared context that measures in CSS pixels. */
function prepare(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  pen.textBaseline = "middle";
  return pen;
}

/** Strokes all `lines` at once, so that a pale colour stays pale where they cross. */
function stroke(pen, lines, colour, width, dash = []) {
  pen.beginPath();
  for (const [first, ...rest] of lines) {
    pen.moveTo(...first);
    for (const point of rest) pen.lineTo(...point);
  }
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.setLineDash(dash);
  pen.stroke();
  pen.setLineDash([]);
}

function drawGlyph(pen, glyph, [x, y], radius, colour) {
  const corners = {
    square: [[-0.85, -0.85], [0.85, -0.85], [0.85, 0.85], [-0.85, 0.85]],
    triangle: [[0, -1.25], [1.15, 0.8], [-1.15, 0.8]],
    diamond: [[0, -1.25], [1.1, 0], [0, 1.25], [-1.1, 0]],
    pentagon: [[0, -1.1], [1.05, -0.34], [0.65, 0.9], [-0.65, 0.9], [-1.05, -0.34]],
  }[glyph];
  pen.beginPath();
  if (corners) for (const [dx, dy] of corners) pen.lineTo(x + dx * radius, y + dy * radius);
  else pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.closePath();
  [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colour, "#ffffff", 1.5];
  pen.stroke();
  pen.fill();
}

function hatch(pen, left, top, width, height, colour) {
  pen.save();
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();
  const lines = [];
  for (let x = left - height; x < left + width; x += 7) lines.push([[x, top + height], [x + height, top]]);
  stroke(pen, lines, colour, 1);
  pen.restore();
}

const labelOf = (row) => (row.is_marked ? `▶ ${row.label}` : row.label);

/** The rows that have room for a label. Those that are marked get theirs first. */
function labelledRows() {
  const every = Math.ceil(LABEL_HEIGHT / layout.row);
  const marked = [...run.rows.keys()].filter((row) => run.rows[row].is_marked);
  const regular = [...run.rows.keys()].filter((row) => row % every === 0);
  const chosen = [];
  for (const row of [...run.first_marked, ...marked, ...regular]) {
    if (chosen.every((other) => Math.abs(other - row) >= every)) chosen.push(row);
  }
  return chosen;
}

function drawAxes(pen) {
  const [labelled, mark] = [labelledRows(), fails || run.is_failure ? ALARM : CRITICAL];
  pen.textAlign = "right";
  for (const index of labelled) {
    const row = run.rows[index];
    [pen.font, pen.fillStyle] = row.is_marked ? [`bold ${FONT}`, mark] : [FONT, INK];
    pen.fillText(labelOf(row), layout.gutter - 9, clamp(yOf(index) + 1, 7, Infinity));
  }
  lanes.dataset.labels = labelled.map((index) => labelOf(run.rows[index])).join(";");
  const ticks = (rows) => rows.map((row) => [[layout.gutter - 7, yOf(row)], [layout.gutter - 2, yOf(row)]]);
  stroke(pen, ticks(labelled), MUTED, 1);
  stroke(pen, ticks([...run.rows.keys()].filter((row) => run.rows[row].is_marked)), mark, Math.min(3, layout.row - 1));
  const rough = ((view.to - view.from) * 110) / plotWidth();
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  [pen.font, pen.fillStyle, pen.textAlign] = [FONT, INK, "center"];
  for (let tick = Math.ceil(view.from / gap); tick * gap <= view.to; tick++) {
    const x = xOf(tick * gap);
    stroke(pen, [[[x, 0], [x, plotHeight() + 3]]], "#e2e2e2", 1);
    pen.fillText(writeTime(tick * gap, gap), x, plotHeight() + 13);
  }
}

/** The left and right of what has come of a span by the time `until`, if that is on the screen. */
function extent({ start, end }, until) {
  if (start > until || (end ?? Infinity) < view.from || start > view.to) return null;
  return [xOf(Math.max(start, view.from)), xOf(Math.min(end ?? Infinity, until, view.to))];
}

function writeWithin(pen, text, [left, right], y, colour) {
  if (pen.measureText(text).width + 16 > right - left) return;
  [pen.fillStyle, pen.textAlign] = [colour, "left"];
  pen.fillText(text, left + 10, y + 1);
}

function drawRow(pen, row, y, until) {
  const half = halfBar();
  const each = (spans, draw) => spans.forEach((span) => (span.sides = extent(span, until)) && draw(span, ...span.sides));
  const fill = (left, right, reach, colour) => {
    pen.fillStyle = colour;
    pen.fillRect(left, y - reach, Math.max(right - left - 1, 1.5), 2 * reach);
  };
  each(row.calls, (call, left, right) => fill(left, right, half, run.activities[call.activity].colour));
  each(row.steps, ({ number, activity }, left, right) => {
    if (activity !== null) fill(left, right + 1, half, run.activities[activity].colour);
    if (number > 1 && right - left > 4) stroke(pen, [[[left, y - half], [left, y + half]]], "#ffffff", 1);
  });
  each(row.stuck === null ? [] : [{ start: row.stuck, end: null }], (_, left, right) => {
    fill(left, right, half, STUCK);
    hatch(pen, left, y - half, Math.max(right - left - 1, 1.5), 2 * half, `${ALARM}66`);
  });
  if (half >= 6) each(row.calls, (call) => writeWithin(pen, nameOf(call), call.sides, y, INK));
  each(row.epochs, (epoch, left, right) => {
    const { colour, is_above } = run.epoch_styles[epoch.style];
    const [edge, line] = [half, layout.row * 0.4].map((reach) => y + (is_above ? -reach : reach));
    const opening = epoch.start < view.from ? [] : [[left + 1, edge]];
    const closing = (epoch.end ?? Infinity) <= Math.min(until, view.to) ? [[right - 1, edge]] : [];
    stroke(pen, [[...opening, [left + 1, line], [right - 1, line], ...closing]], colour, layout.row > 12 ? 2 : 1);
  });
}

function drawFlaws(pen, row, y, until) {
  for (const call of row.calls) {
    const [finding, sides] = [run.findings[call.finding], extent(call, until)];
    if (finding && sides) drawGlyph(pen, finding.glyph, [sides[0], y], clamp(layout.row * 0.3, 2.5, 6), ALARM);
  }
}

/** The two ends of what has come of a message by the time `until`, if that is on the screen. */
function course({ from, to, sent, end, ending }, until) {
  if (sent > until || sent > view.to || end < view.from) return null;
  const rows = rowOf(to) - rowOf(from);
  // Within a row, it runs from one edge of the bar to the other.
  const slant = rows ? 0 : Math.sign(to - from) * halfBar();
  const [x, y] = [xOf(sent), yOf(rowOf(from)) - slant];
  const reach = ending === "short" && rows ? 1 - 0.5 / Math.abs(rows) : 1;
  const done = end > sent ? Math.min(reach, (until - sent) / (end - sent)) : reach;
  return [[x, y], [x + (xOf(end) - x) * done, y + (yOf(rowOf(to)) + slant - y) * done]];
}

function headOf([[x, y], [tipX, tipY]]) {
  const angle = Math.atan2(tipY - y, tipX - x);
  const wing = (turn) => [tipX - 6 * Math.cos(angle + turn), tipY - 6 * Math.sin(angle + turn)];
  return [wing(0.4), [tipX, tipY], wing(-0.4)];
}

const crossAt = ([x, y]) => [-4, 4].map((side) => [[x - 4, y - side], [x + 4, y + side]]);

function drawMessages(pen, until) {
  for (const message of run.messages) message.line = course(message, until);
  const shown = run.messages.filter((message) => message.line);
  const draw = (messages, crowd, colour, width, dash, ending) => {
    const isCrowded = crowd > MOST_DARK_MESSAGES;
    const lines = messages.map((message) => message.line);
    stroke(pen, lines, isCrowded ? `${colour}48` : colour, isCrowded ? 0.6 : width, isCrowded ? [] : dash);
    if (!isCrowded) messages.forEach(ending);
  };
  for (const [purpose, { colour, width, glyph }] of Object.entries(run.purposes)) {
    const messages = shown.filter((message) => message.purpose === purpose && message.ending === "received");
    draw(messages, purpose === "message" ? shown.length : messages.length, colour, width, [], ({ line }) => {
      stroke(pen, [headOf(line)], colour, width);
      if (glyph) drawGlyph(pen, glyph, line[0], 3, colour);
    });
  }
  const lost = shown.filter(({ ending }) => ending !== "received");
  const ending = (kind) => lost.filter((message) => message.ending === kind);
  draw(ending("short"), lost.length, INK, 1, [4, 3], () => {});
  draw(ending("unclaimed"), lost.length, ALARM, 1, [4, 3], ({ line, end }) => {
    if (end <= until) stroke(pen, crossAt(line[1]), ALARM, 2);
  });
}

function drawGaps(pen) {
  run.gaps.forEach((gap, index) => {
    const sides = extent(gap, Infinity);
    if (!sides) return;
    const [left, width, y] = [sides[0], Math.max(2, sides[1] - sides[0]), 10 + 16 * index];
    hatch(pen, left, 0, width, plotHeight(), "#77777770");
    const room = pen.measureText(gap.text).width + 8;
    const x = clamp(left + width / 2 - room / 2, layout.gutter, layout.gutter + plotWidth() - room);
    pen.fillStyle = "#ffffff";
    pen.fillRect(x, y - 8, room, 16);
    [pen.fillStyle, pen.textAlign] = [INK, "left"];
    pen.fillText(gap.text, x + 4, y + 1);
  });
}

function drawLanes() {
  const pen = prepare(lanes, plotHeight() + AXIS_HEIGHT);
  pen.font = `bold ${FONT}`;
  layout.gutter = 14 + Math.max(0, ...run.rows.map((row) => pen.measureText(labelOf(row)).width));
  drawAxes(pen);
  pen.beginPath();
  pen.rect(layout.gutter - 7, 0, plotWidth() + 9, plotHeight());
  pen.clip();
  // The last step shows what lasts for ever.
  const until = isAtEnd() ? Infinity : now();
  run.rows.forEach((row, index) => drawRow(pen, row, yOf(index), until));
  drawMessages(pen, until);
  const path = run.path.filter(([, time]) => time <= until).map(([rank, time]) => [xOf(time), yOf(rowOf(rank))]);
  if (path.length) stroke(pen, [path], `${CRITICAL}b0`, 2.5);
  drawGaps(pen);
  run.rows.forEach((row, index) => drawFlaws(pen, row, yOf(index), until));
  if (!isAtEnd()) stroke(pen, [[[xOf(now()), 0], [xOf(now()), plotHeight()]]], INK, 1.5);
}

function drawRanks() {
  const [canvas, cells, TALLEST] = [byId("ranks"), run.cells.length, 48];
  const columnsAt = (side) => 2 ** Math.floor(Math.log2(Math.max(1, canvas.clientWidth / side)));
  const heightAt = (side) => Math.ceil(cells / columnsAt(side)) * side;
  const side = [24, 16, 12, 8, 6, 4, 3].find((side) => heightAt(side) <= TALLEST) ?? 2;
  Object.assign(layout, { side, columns: columnsAt(side) });
  const pen = prepare(canvas, heightAt(side));
  const corner = (cell) => [(cell % layout.columns) * side, Math.floor(cell / layout.columns) * side];
  pen.textAlign = "center";
  run.cells.forEach(([stuck, finished], cell) => {
    const [x, y] = corner(cell);
    pen.fillStyle = hasCome(stuck) ? ALARM : hasCome(finished) ? DONE : WORKING;
    pen.fillRect(x, y, side - (side > 2), side - (side > 2));
    pen.fillStyle = hasCome(stuck) ? "#ffffff" : INK;
    if (side >= 24) pen.fillText(cell * run.ranks_per_cell, x + side / 2 - 0.5, y + side / 2);
  });
  [pen.strokeStyle, pen.lineWidth] = [INK, 2];
  for (const cell of run.marked_cells) pen.strokeRect(...corner(cell).map((at) => at + 1), side - 3, side - 3);
}

function distance([x, y], [[x0, y0], [x1, y1]]) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(x - x0 - along * dx, y - y0 - along * dy);
}

/** The lines that describe what is drawn at a point of the timeline. */
function describeLanes(x, y) {
  const [index, time, REACH] = [Math.floor((y - 4) / layout.row), timeAt(x), 3];
  const row = run.rows[index];
  if (!row) return [];
  if (x < layout.gutter - 7) return [`Rank ${row.label}`, row.is_marked && run.mark_means].filter(Boolean);
  const isUnder = ({ sides }) => sides && sides[0] - 1 <= x && x <= Math.max(sides[1], sides[0] + REACH);
  const isOnBar = Math.abs(y - yOf(index)) <= halfBar() + 1;
  const flawed = row.calls.find(({ finding, sides }) => finding && sides && Math.abs(sides[0] - x) <= 2 * REACH);
  const call = isOnBar && (flawed ?? row.calls.findLast((call) => call.sides && covers(time)(call)) ?? row.calls.findLast(isUnder));
  const near = run.messages.filter(({ line }) => line && distance([x, y], line) <= REACH);
  const [message] = near.sort((a, b) => distance([x, y], a.line) - distance([x, y], b.line));
  const parts = [
    message ? describeMessage(message) : [],
    call ? describeCall(row, call, time) : [],
    message ? [] : row.epochs.filter(isUnder).map((epoch) => describeEpoch(row, epoch)),
    run.gaps.filter(covers(time)).map(({ text }) => text),
  ];
  return parts.filter((lines) => lines.length).flatMap((lines, part) => (part ? ["", ...lines] : lines));
}

function describeSquare(x, y) {
  const [column, line] = [x, y].map((at) => Math.floor(at / layout.side));
  const cell = line * layout.columns + column;
  if (column >= layout.columns || !run.cells[cell]) return [];
  const [[stuck, finished], first] = [run.cells[cell], cell * run.ranks_per_cell];
  const last = Math.min(first + run.ranks_per_cell, run.ranks) - 1;
  return [
    last > first ? `Ranks ${first}-${last}` : `Rank ${first}`,
    stuck !== null && `${last > first ? "The first is " : "It is "}${run.fate} from ${writeTime(stuck)}`,
    finished !== null && `Finished at ${writeTime(finished)}`,
    run.marked_cells.includes(cell) && run.mark_means,
  ].filter(Boolean);
}
