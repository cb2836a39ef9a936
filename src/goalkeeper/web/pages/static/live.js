// Keeps a page current by fetching it again and changing only what differs, so that focus, scroll position and
// whatever is being typed stay as they are. Without this script every page and form still works.
"use strict";

const EVERY_MS = 1500;
const main = document.querySelector("main");
const pulse = document.getElementById("pulse");
const unsent = document.getElementById("unsent");
const changed = document.getElementById("changed");
let tag = "";
let waiting = null; // a newer page, held back because it asks another question

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) morphText(old, fresh.data);
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the reader opens and closes
    if (name === "value" && old.matches("input:not([type=hidden], [type=radio])")) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!old.matches("textarea")) morphChildren(old, fresh);
}

function morphText(old, text) {
  if (text.startsWith(old.data)) old.appendData(text.slice(old.length)); // a selection in a growing log stays
  else old.data = text;
}

// Elements with an id are matched by it, and the rest by their order.
function morphChildren(old, fresh) {
  const spare = [...old.childNodes].filter((node) => !node.id);
  const named = new Map([...old.children].filter((node) => node.id).map((node) => [node.id, node]));
  const wanted = [...fresh.childNodes].map((node) => {
    const place = node.id ? -1 : spare.findIndex((each) => each.nodeName === node.nodeName);
    const match = place < 0 ? named.get(node.id) : spare.splice(place, 1)[0];
    if (match?.nodeName !== node.nodeName) return node;
    named.delete(node.id);
    morph(match, node);
    return match;
  });
  for (const gone of [...spare, ...named.values()]) gone.remove();
  // Moving a node would take its focus and its scroll position, so the others are moved around those that have one.
  const isFixed = (node) => node.parentNode === old && node.contains(document.activeElement);
  let next = old.firstChild;
  for (const node of wanted) {
    if (node === next || isFixed(node)) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

function followingLogs() {
  const logs = [...main.querySelectorAll("[data-follow] pre")];
  return logs.filter((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 24);
}

function show(page) {
  const following = followingLogs();
  if (document.title !== page.title) document.querySelector(".notices .good")?.remove(); // "Paused." is so no longer
  document.title = page.title;
  morph(main, page.querySelector("main"));
  for (const log of following) log.scrollTop = log.scrollHeight;
}

function hold(page) {
  waiting = page;
  changed.hidden = false;
  for (const button of main.querySelectorAll("button")) button.disabled = true;
}

function say(text, mood) {
  if (pulse.textContent !== text) pulse.textContent = text;
  pulse.className = `pulse ${mood}`;
  if (mood === "on") unsent.hidden = true;
}

async function refresh() {
  const reply = await fetch(location.href, {
    headers: { Accept: "text/html", "If-None-Match": tag },
    signal: AbortSignal.timeout(60_000),
  });
  const isGone = reply.status === 404 && main.dataset.holds;
  if (reply.status === 401) return say("Signed out", "lost");
  if (!reply.ok && !isGone && reply.status !== 304) return say("Not updating", "lost");
  say("Live", "on");
  if (reply.status === 304) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  tag = reply.headers.get("ETag") ?? "";
  if (waiting || (main.dataset.holds && main.dataset.holds !== page.querySelector("main").dataset.holds)) hold(page);
  else show(page);
}

async function keepCurrent() {
  if (!document.hidden || location.pathname === "/") await refresh().catch(() => say("Offline", "lost"));
  if (pulse.textContent !== "Signed out") setTimeout(keepCurrent, document.hidden ? 10 * EVERY_MS : EVERY_MS);
}

changed?.querySelector("button").addEventListener("click", () => {
  const note = document.getElementById("note");
  show(waiting);
  if (note?.value && !note.isConnected) main.append(note); // the gate is closed, and the words may still be wanted
  waiting = null;
  changed.hidden = true;
  main.focus();
});

function lookNow() {
  if (!document.hidden && "live" in main.dataset) refresh().catch(() => say("Offline", "lost"));
}

document.addEventListener("visibilitychange", lookNow);
for (const name of ["online", "offline"]) addEventListener(name, lookNow);

document.addEventListener("keydown", (event) => {
  const control = event.key === "Escape" && main.querySelector(".control[open]");
  if (!control) return;
  control.open = false;
  control.querySelector("summary").focus();
});

// A second click must not send a form twice, and a form that cannot arrive must not take the page away.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  const isOffline = pulse?.textContent === "Offline";
  if (isOffline) unsent.hidden = false;
  if (isOffline || event.timeStamp - sentAt < 2000) event.preventDefault();
  else sentAt = event.timeStamp;
});

for (const log of main.querySelectorAll("[data-follow] pre")) log.scrollTop = log.scrollHeight;
if ("live" in main.dataset) {
  const address = new URL(location);
  address.searchParams.delete("done"); // or a reload would confirm it again
  history.replaceState(null, "", address);
  say("Live", "on");
  setTimeout(keepCurrent, EVERY_MS);
}
