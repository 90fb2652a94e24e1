// Reads the run, and says what happens in it. Times are nanoseconds; the data's shape is that of `Playback` in data.rs.
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const count = (number) => number.toLocaleString("en");

/** The data holds each record as an array, which keeps the page small. */
const named = (records, ...fields) =>
  records.map((values) => Object.fromEntries(fields.map((field, index) => [field, values[index]])));

const run = JSON.parse(byId("data").textContent);
run.messages = named(run.messages, "from", "to", "sent", "end", "ending", "size", "purpose", "tag");
run.printed = named(run.printed, "time", "rank", "text");
for (const row of run.rows) {
  row.calls = named(row.calls, "start", "end", "activity", "file", "line", "finding", "traffic");
  row.steps = named(row.steps, "start", "end", "number", "activity");
  row.epochs = named(row.epochs, "start", "end", "style", "name");
}

const fails = run.cells.some(([stuck]) => stuck !== null);
const rowOf = (rank) => Math.floor(rank / run.ranks_per_row);
const covers = (time) => ({ start, end }) => start <= time && time <= (end ?? Infinity);
const nameOf = (call) => run.activities[call.activity].name;

/** To the picosecond, unless a coarser `resolution` is given. */
function writeTime(time, resolution = 0.001) {
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
  const [size, unit] = units.find(([size]) => time >= size) ?? units[3];
  const decimals = clamp(Math.ceil(-Math.log10(resolution / size) - 1e-9), 0, 12);
  return time > 0 ? `${Number((time / size).toFixed(decimals))} ${unit}` : "0";
}

function writeSpan(start, end, unfinished) {
  if (end === null) return `from ${writeTime(start)}; ${run.is_cut_off ? "not over when the run stops" : unfinished}`;
  return `from ${writeTime(start)} to ${writeTime(end)}, which is ${writeTime(end - start)}`;
}

/** Such as `0-3, 7`. */
function writeRanks(ranks) {
  const starts = ranks.filter((rank, index) => ranks[index - 1] !== rank - 1);
  const ends = ranks.filter((rank, index) => ranks[index + 1] !== rank + 1);
  return starts.map((start, index) => (start === ends[index] ? start : `${start}-${ends[index]}`)).join(", ");
}

function writePlace({ file, line }) {
  if (line === null) return "";
  return run.listings.length > 1 ? ` at ${run.listings[file].name}:${line}` : ` on line ${line}`;
}

/** What a rank does in sending the message. */
function writeSending({ from, to, size, purpose }) {
  return {
    message: `Rank ${from} sends ${size} to rank ${to}`,
    put: `Rank ${from} puts ${size} into the window of rank ${to}`,
    get: `Rank ${from} asks to get data from the window of rank ${to}`,
    "fetched data": `The window of rank ${from} gives ${size} to rank ${to}`,
    atomic: `Rank ${from} sends an atomic operation of ${size} to the window of rank ${to}`,
    synchronisation: `Rank ${from} synchronises its window with rank ${to}`,
  }[purpose];
}

function writeArrival({ from, to, purpose }) {
  if (purpose === "message") return `Rank ${to} receives from rank ${from}.`;
  const what = { "fetched data": "data", atomic: "atomic operation" }[purpose] ?? purpose;
  return `The ${what} from rank ${from} reaches rank ${to}.`;
}

function describeMessage(message) {
  const { sent, end, ending, purpose, tag } = message;
  const label = purpose !== "message" ? "" : tag < 0 ? ", within a collective" : `, with tag ${tag}`;
  const fate = {
    received: `Received at ${writeTime(end)}, after ${writeTime(end - sent)}`,
    unclaimed: `Arrives at ${writeTime(end)}, and is ${run.is_cut_off ? "not yet" : "never"} received`,
    short: run.is_cut_off ? "Has not arrived when the run stops" : "Never arrives",
  }[ending];
  return [writeSending(message) + label, `Sent at ${writeTime(sent)}`, fate];
}

function describeCall(row, call, time) {
  const step = row.steps.findLast(covers(time));
  const finding = run.findings[call.finding];
  return [
    `Rank ${row.rank} in ${nameOf(call)}${writePlace(call)}`,
    writeSpan(call.start, call.end, "it never returns"),
    call.traffic,
    call.end === null && row.waits_for && `Waiting for ${row.waits_for}`,
    step && `Step ${step.number}${step.activity === null ? "" : `, in ${nameOf(step)}`}: ${writeSpan(step.start, step.end)}`,
    finding && `${finding.flaw}: ${finding.text}`,
  ].filter(Boolean);
}

const describeEpoch = (row, { name, start, end }) => `Rank ${row.rank}, ${name}: ${writeSpan(start, end, "never closed")}`;

/** What happens at each moment, in words: the most telling first, and otherwise in the order in which it happens. */
function listEvents() {
  const found = new Map();
  const [FLAW, STOPS, RECEIVES, LEAVES, EPOCH, PRINTS, ENTERS, SENDS, LEAVES_AT_ONCE] = Array(9).keys();
  const add = (time, turn, text) => {
    if (time === null) return;
    if (!found.has(time)) found.set(time, []);
    found.get(time).push({ turn, text, isAlarm: turn <= STOPS });
  };
  const unreceived = run.is_cut_off ? ", who has not received it when the run stops" : ", who never receives it";
  for (const message of run.messages) {
    add(message.sent, SENDS, `${writeSending(message)}${message.ending === "received" ? "" : unreceived}.`);
    if (message.ending === "received") add(message.end, RECEIVES, writeArrival(message));
  }
  for (const { time, rank, text } of run.printed) add(time, PRINTS, `Rank ${rank} prints: ${text}`);
  for (const { rank, calls, epochs, stuck, waits_for } of run.rows) {
    add(stuck, STOPS, `Rank ${rank} makes its last move and is ${run.fate}${waits_for ? `, waiting for ${waits_for}` : ""}.`);
    for (const call of calls) {
      const flaw = run.findings[call.finding]?.flaw.toLowerCase();
      const entry = `Rank ${rank} enters ${nameOf(call)}${writePlace(call)}${flaw ? ` (${flaw})` : ""}.`;
      add(call.start, flaw ? FLAW : ENTERS, entry);
      add(call.end, call.end === call.start ? LEAVES_AT_ONCE : LEAVES, `Rank ${rank} leaves ${nameOf(call)}.`);
    }
    for (const { end, name } of epochs) add(end, EPOCH, `Rank ${rank} closes its ${name}.`);
    for (const { start, name } of epochs) add(start, EPOCH, `Rank ${rank} opens its ${name}.`);
  }
  for (const list of found.values()) list.sort((a, b) => a.turn - b.turn);
  return found;
}

const events = listEvents();
const steps = [...new Set([0, ...events.keys(), ...run.tally.map(([time]) => time)])].sort((a, b) => a - b);

/** The part of the run that is on the screen, and the step that it has come to. */
const view = { from: 0, to: run.horizon, step: steps.length - 1 };
const now = () => steps[view.step];
const isAtEnd = () => view.step === steps.length - 1;
const hasCome = (time) => time !== null && time <= now();
