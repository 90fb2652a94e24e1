// Steps through a run. Times are nanoseconds; the data's shape is that of `Playback` in player.rs.
"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const run = JSON.parse(byId("data").textContent);
  const [INK, STUCK, DONE, WORKING, CRITICAL] = ["#1a1a1a", "#b2182b", "#dddddd", "#6699cc", "#d55e00"];
  const FONT = "12px system-ui, sans-serif";
  const AXIS_HEIGHT = 26;
  const rowHeight = Math.max(5, Math.min(30, Math.floor(400 / Math.max(1, run.rows.length))));
  const lanes = byId("lanes");
  const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

  const fails = run.cells.some(([stuck]) => stuck !== null);
  const events = listEvents();
  const moments = [0, ...events.keys(), ...run.tally.map(([time]) => time)];
  const steps = [...new Set(moments)].sort((a, b) => a - b);
  const view = { from: 0, to: run.horizon, step: steps.length - 1, timer: null, gutter: 0 };
  const now = () => steps[view.step];

  /** What happens at each moment, in words: what matters most first, each with its turn within the moment. */
  function listEvents() {
    const found = new Map();
    const [RECEIVES, LEAVES, ENTERS, SENDS, LEAVES_AT_ONCE, STOPS] = [0, 1, 2, 3, 4, 5];
    const add = (time, turn, text) => {
      if (time === null) return;
      if (!found.has(time)) found.set(time, []);
      found.get(time).push({ turn, text });
    };
    for (const { rank, stuck } of run.rows) add(stuck, STOPS, `Rank ${rank} makes its last move and is ${run.fate}.`);
    const unreceived = run.is_cut_off ? ", who has not received it when the run stops" : ", who never receives it";
    for (const [from, to, sent, end, ending, size] of run.messages) {
      add(sent, SENDS, `Rank ${from} sends ${size} to rank ${to}${ending === "received" ? "" : unreceived}.`);
      if (ending === "received") add(end, RECEIVES, `Rank ${to} receives from rank ${from}.`);
    }
    for (const { rank, calls } of run.rows) {
      for (const [start, end, activity, line] of calls) {
        add(start, ENTERS, `Rank ${rank} enters ${run.activities[activity].name}${line ? ` on line ${line}` : ""}.`);
        add(end, end === start ? LEAVES_AT_ONCE : LEAVES, `Rank ${rank} leaves ${run.activities[activity].name}.`);
      }
    }
    return found;
  }

  function writeTime(time, resolution = time / 1000) {
    const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
    const [size, unit] = units.find(([size]) => time >= size) ?? units[3];
    const decimals = clamp(Math.ceil(-Math.log10(resolution / size) - 1e-9), 0, 12);
    return time > 0 ? `${Number((time / size).toFixed(decimals))} ${unit}` : "0";
  }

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

  const plotWidth = () => lanes.clientWidth - view.gutter - 30;
  const xOf = (time) => view.gutter + ((time - view.from) / (view.to - view.from)) * plotWidth();
  const timeAt = (x) => view.from + ((x - view.gutter) / plotWidth()) * (view.to - view.from);
  const yOf = (row) => (row + 0.5) * rowHeight + 4;
  const rowOf = (rank) => Math.floor(rank / run.ranks_per_row);
  const bottom = run.rows.length * rowHeight + 8;

  function stroke(pen, points, colour, width, dash = []) {
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.setLineDash(dash);
    pen.stroke();
  }

  function drawAxes(pen) {
    pen.fillStyle = INK;
    pen.textAlign = "right";
    const every = Math.ceil(13 / rowHeight);
    run.rows.forEach(({ label }, row) => row % every || pen.fillText(label, view.gutter - 8, yOf(row) + 1));
    const rough = ((view.to - view.from) * 110) / plotWidth();
    const power = 10 ** Math.floor(Math.log10(rough));
    const gap = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
    pen.textAlign = "center";
    for (let tick = Math.ceil(view.from / gap); tick * gap <= view.to; tick++) {
      const x = xOf(tick * gap);
      stroke(pen, [[x, 0], [x, bottom + 4]], "#e2e2e2", 1);
      pen.fillText(writeTime(tick * gap, gap), x, bottom + 15);
    }
  }

  /** Draws all that has happened by the time `until`. */
  function drawHistory(pen, until) {
    const bar = (row, start, end, colour) => {
      if (start > until || end < view.from || start > view.to) return;
      const [left, right] = [xOf(Math.max(start, view.from)), xOf(Math.min(end, until, view.to))];
      pen.fillStyle = colour;
      pen.fillRect(left, yOf(row) - rowHeight * 0.35, Math.max(right - left - 1, 2), rowHeight * 0.7);
    };
    run.rows.forEach(({ calls, stuck }, row) => {
      for (const [start, end, activity] of calls) bar(row, start, end ?? Infinity, run.activities[activity].colour);
      if (stuck !== null) bar(row, stuck, Infinity, STUCK);
    });
    for (const message of run.messages) drawMessage(pen, message, until);
    const path = run.path.filter(([, time]) => time <= until).map(([rank, time]) => [xOf(time), yOf(rowOf(rank))]);
    stroke(pen, path, CRITICAL, 3);
  }

  function drawMessage(pen, [from, to, sent, end, ending], until) {
    if (sent > until || sent > view.to || end < view.from || rowOf(from) === rowOf(to)) return;
    const reach = ending === "short" ? 1 - 0.5 / Math.abs(rowOf(to) - rowOf(from)) : 1;
    const done = end > sent ? Math.min(reach, (until - sent) / (end - sent)) : reach;
    const [x, y] = [xOf(sent), yOf(rowOf(from))];
    const [dx, dy] = [xOf(end) - x, yOf(rowOf(to)) - y];
    const [tipX, tipY] = [x + dx * done, y + dy * done];
    const angle = Math.atan2(dy, dx);
    const wing = (turn) => [tipX - 6 * Math.cos(angle + turn), tipY - 6 * Math.sin(angle + turn)];
    const width = run.messages.length > 400 ? 0.4 : 1;
    stroke(pen, [[x, y], [tipX, tipY]], INK, width, ending === "received" ? [] : [4, 3]);
    if (ending === "received") return stroke(pen, [wing(0.4), [tipX, tipY], wing(-0.4)], INK, width);
    if (done < 1) return;
    for (const side of [-4, 4]) stroke(pen, [[tipX - 4, tipY - side], [tipX + 4, tipY + side]], INK, 2);
  }

  function drawLanes() {
    const pen = prepare(lanes, bottom + AXIS_HEIGHT);
    view.gutter = 16 + Math.max(0, ...run.rows.map(({ label }) => pen.measureText(label).width));
    drawAxes(pen);
    pen.beginPath();
    pen.rect(view.gutter - 1, 0, plotWidth() + 2, bottom);
    pen.clip();
    // The last step shows what lasts for ever.
    const atEnd = view.step === steps.length - 1;
    drawHistory(pen, atEnd ? Infinity : now());
    if (!atEnd) stroke(pen, [[xOf(now()), 0], [xOf(now()), bottom]], INK, 1.5);
  }

  function drawRanks() {
    const canvas = byId("ranks");
    const side = clamp(Math.floor(Math.sqrt((canvas.clientWidth * 150) / run.cells.length)), 4, 34);
    const columns = 2 ** Math.floor(Math.log2(Math.max(1, canvas.clientWidth / side)));
    const pen = prepare(canvas, Math.ceil(run.cells.length / columns) * side);
    pen.textAlign = "center";
    run.cells.forEach(([stuck, finished], cell) => {
      const reached = (time) => time !== null && time <= now();
      const [x, y] = [(cell % columns) * side, Math.floor(cell / columns) * side];
      pen.fillStyle = reached(stuck) ? STUCK : reached(finished) ? DONE : WORKING;
      pen.fillRect(x, y, side - 1, side - 1);
      pen.fillStyle = reached(stuck) ? "#fff" : INK;
      if (side >= 26) pen.fillText(cell * run.ranks_per_cell, x + side / 2, y + side / 2);
    });
  }

  function show() {
    const [, stuck, finished] = run.tally.findLast(([time]) => time <= now()) ?? [0, 0, 0];
    const count = (number) => number.toLocaleString("en");
    const failed = fails ? `${count(stuck)} ${run.fate}, ` : "";
    byId("status").textContent =
      `At ${writeTime(now())}: ${count(run.ranks - stuck - finished)} working, ${failed}` +
      `${count(finished)} finished (step ${view.step + 1} of ${steps.length})`;
    const all = events.get(now()) ?? [];
    const texts = all.slice(0, 40).sort((a, b) => a.turn - b.turn).map(({ text }) => text);
    const more = all.length > texts.length ? [`And ${all.length - texts.length} more.`] : [];
    byId("events").textContent = [...texts, ...more].join(" ");
    byId("slider").value = view.step;
    lanes.dataset.from = view.from;
    lanes.dataset.to = view.to;
    drawLanes();
    drawRanks();
  }

  function setWindow(from, span) {
    span = clamp(span, Math.max(0.01, from * 1e-12), run.horizon);
    view.from = clamp(from, 0, run.horizon - span);
    view.to = view.from + span;
    show();
  }

  function goTo(step) {
    view.step = clamp(step, 0, steps.length - 1);
    const span = view.to - view.from;
    const follow = now() < view.from || now() > view.to;
    setWindow(follow ? now() - span / 2 : view.from, span);
  }

  function zoom(factor, around = clamp(now(), view.from, view.to)) {
    setWindow(around - (around - view.from) * factor, (view.to - view.from) * factor);
  }

  function pause() {
    clearInterval(view.timer);
    view.timer = null;
    byId("play").textContent = "Play";
  }

  /** A run of any length plays in about twenty seconds at most. */
  function play() {
    if (view.step === steps.length - 1) goTo(0);
    const stride = Math.ceil(steps.length / 200);
    const advance = () => (view.step === steps.length - 1 ? pause() : goTo(view.step + stride));
    view.timer = setInterval(advance, clamp(12000 / steps.length, 100, 900));
    byId("play").textContent = "Pause";
  }

  function bindButtons() {
    const move = (target) => () => (pause(), goTo(target()));
    const actions = {
      first: move(() => 0),
      back: move(() => view.step - 1),
      step: move(() => view.step + 1),
      last: move(() => steps.length - 1),
      play: () => (view.timer ? pause() : play()),
      "zoom-in": () => zoom(0.5),
      "zoom-out": () => zoom(2),
      fit: () => setWindow(0, run.horizon),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
    byId("slider").max = steps.length - 1;
    byId("slider").oninput = move(() => Number(byId("slider").value));
    const keys = { Home: "first", ArrowLeft: "back", ArrowRight: "step", End: "last", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out" };
    byId("player").onkeydown = (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      actions[keys[event.key]]();
    };
  }

  function describe(event) {
    const row = run.rows[Math.floor((event.offsetY - 4) / rowHeight)];
    const time = timeAt(event.offsetX);
    const call = row?.calls.findLast(([start, end]) => start <= time && time <= (end ?? Infinity));
    if (!call) return "";
    const [start, end, activity] = call;
    const unfinished = run.is_cut_off ? "has not returned when the run stops" : "never returns";
    const ending = end === null ? unfinished : `takes ${writeTime(end - start)}`;
    return `Rank ${row.rank}: ${run.activities[activity].name} from ${writeTime(start)}, ${ending}`;
  }

  function bindPointer() {
    let grip = null;
    lanes.onpointerdown = (event) => {
      grip = { x: event.clientX, from: view.from, moved: false };
      lanes.setPointerCapture(event.pointerId);
    };
    lanes.onpointermove = (event) => {
      if (!grip) return void (lanes.title = describe(event));
      const span = view.to - view.from;
      grip.moved ||= Math.abs(event.clientX - grip.x) > 3;
      if (grip.moved) setWindow(grip.from - ((event.clientX - grip.x) / plotWidth()) * span, span);
    };
    lanes.onpointerup = (event) => {
      if (grip && !grip.moved) goTo(steps.findLastIndex((time) => time <= timeAt(event.offsetX + 3)));
      grip = null;
    };
    lanes.onpointercancel = () => (grip = null);
    lanes.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(Math.exp(clamp(event.deltaY, -50, 50) / 150), timeAt(event.offsetX));
    }, { passive: false });
  }

  function listKeys() {
    const keys = run.activities.map(({ name, colour }) => [name, colour]);
    if (fails) keys.push([run.fate, STUCK]);
    if (run.path.length) keys.push(["critical path", CRITICAL]);
    for (const [name, colour] of keys) {
      const [key, swatch] = [document.createElement("span"), document.createElement("i")];
      swatch.style.background = colour;
      key.append(swatch, name);
      byId("keys").append(key, " ");
    }
    const [cell, who] = run.ranks_per_cell > 1 ? [`${run.ranks_per_cell} ranks`, "one"] : ["a rank", "it"];
    const red = fails ? `, red once ${who} is ${run.fate}` : "";
    byId("cells").textContent = `Each square is ${cell}: blue while working, grey when finished${red}.`;
  }

  byId("player").hidden = false;
  listKeys();
  bindButtons();
  bindPointer();
  addEventListener("resize", show);
  show();
})();
