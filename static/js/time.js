// Shows instants in the reader's zone, and keeps running durations ticking.
const short = new Intl.DateTimeFormat("en-US", { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];

// Durations count by the server's clock, since the reader's may be wrong.
let skew = 0;

export function setServerTime(milliseconds) {
  skew = milliseconds - Date.now();
}

// The two largest units, as the server writes them.
function duration(seconds) {
  const first = units.findIndex(([size]) => seconds >= size);
  if (first < 0) return "0s";
  const [size, name] = units[first];
  const [nextSize, nextName] = units[first + 1] ?? [1];
  const rest = Math.floor((seconds % size) / nextSize);
  return Math.floor(seconds / size) + name + (rest ? ` ${rest}${nextName}` : "");
}

// In the order of the dates that the server writes, which stand beside these.
function dayAndClock(instant) {
  const { day, month, year, hour, minute } = Object.fromEntries(short.formatToParts(instant).map((part) => [part.type, part.value]));
  return `${day} ${month}${instant.getFullYear() === new Date().getFullYear() ? "" : ` ${year}`}, ${hour}:${minute}`;
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function tick(root) {
  for (const element of root.querySelectorAll("time[data-since]")) {
    setText(element, duration(Math.floor((Date.now() + skew - Date.parse(element.dateTime)) / 1000)));
  }
}

export function localise(root) {
  for (const element of root.querySelectorAll("time[data-instant]")) {
    const instant = new Date(element.dateTime);
    setText(element, dayAndClock(instant));
    element.title = full.format(instant);
  }
  tick(root);
}

export function startClock() {
  setServerTime(Number(document.body.dataset.now));
  localise(document);
  setInterval(() => document.hidden || tick(document), 1000);
}
