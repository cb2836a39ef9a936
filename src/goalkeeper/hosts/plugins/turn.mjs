// What the plugins share: a line in the usage file for each model request, and the turn's news.
import { appendFileSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const { GOALKEEPER_USAGE: usageFile, GOALKEEPER_NEWS: newsFile, GOALKEEPER_KIND: kind } = process.env;
let newsBytesTaken = 0;
let reminder = "";

// The fields are those of `Request` in metering.py. A file that the agent has spoilt must not end the host.
export function report(request) {
  try {
    appendFileSync(usageFile, JSON.stringify(request) + "\n");
  } catch {}
}

export function compacted() {
  report({ compacted: true });
  reminder = read(join(dirname(usageFile), "reminder.txt")).toString();
}

// What the main conversation has not been told yet, or "".
export function takeNews() {
  if (kind !== "work" && kind !== "replan") return "";
  const unread = read(newsFile).subarray(newsBytesTaken);
  const whole = unread.subarray(0, unread.lastIndexOf("\n") + 1);
  const text = [reminder, whole.length ? `[News from Goalkeeper]\n${whole}` : ""].filter(Boolean).join("\n\n");
  newsBytesTaken += whole.length;
  reminder = "";
  return text;
}

function read(path) {
  try {
    return readFileSync(path);
  } catch {
    return Buffer.alloc(0);
  }
}
