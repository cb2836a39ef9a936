// Keeps what is typed in this tab until the server confirms that it has it, so a form that is lost on the way, or a
// page that a phone reloads, loses no words.
"use strict";

const SENT = "sent";
const keyOf = (field) => `${location.pathname} ${field.form?.closest("[id]").id} ${field.name}`;

if (new URLSearchParams(location.search).has("done")) {
  for (const key of JSON.parse(sessionStorage.getItem(SENT) ?? "[]")) sessionStorage.removeItem(key);
}

for (const field of document.querySelectorAll("textarea")) {
  const draft = JSON.parse(sessionStorage.getItem(keyOf(field)));
  if (!draft?.text || draft.from !== field.defaultValue) continue; // an edit of an older text would undo the newer
  field.value = draft.text;
  field.closest("details")?.setAttribute("open", "");
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("textarea")) return;
  sessionStorage.setItem(keyOf(target), JSON.stringify({ from: target.defaultValue, text: target.value }));
});

document.addEventListener("submit", ({ target }) => {
  sessionStorage.setItem(SENT, JSON.stringify([...target.querySelectorAll("textarea")].map(keyOf)));
});
