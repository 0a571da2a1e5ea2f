// Toasts, and the question before something is lost.

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** The service puts commands and names in backticks. */
export function worded(text, tag = "span") {
  const line = element(tag, "");
  line.append(...text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", part) : part)));
  return line;
}

export function toast(text, { failed = false, undo = null } = {}) {
  const toasts = document.getElementById("toasts");
  const note = element("div", "", failed ? "toast bad" : "toast");
  note.append(worded(text[0].toUpperCase() + text.slice(1)));
  if (undo) {
    toasts.querySelector(".toast:has(button)")?.remove(); // an older Undo could overwrite this action
    note.appendChild(element("button", "Undo")).addEventListener("click", undo);
  }
  note.addEventListener("click", () => note.remove());
  toasts.append(note);
  const expire = () => (toasts.matches(":hover") ? setTimeout(expire, 1000) : note.remove());
  setTimeout(expire, failed || undo ? 12000 : 3500);
}

export const report = (error) => toast(error.message, { failed: true });

/** With `typed`, the user has to write that word first. Only a loss gets a red button. */
export function confirmed(question, details, verb, typed, isLoss = true) {
  const part = (name) => document.getElementById(`confirm-${name}`);
  const dialog = document.getElementById("confirm");
  const input = part("typed").querySelector("input");
  part("title").textContent = question;
  part("details").replaceChildren(...details.map((line) => worded(line, "p")));
  part("typed").hidden = !typed;
  part("typed").firstChild.textContent = `Type ${typed} to go on`;
  part("yes").textContent = verb;
  part("yes").className = isLoss ? "danger solid" : "primary";
  part("no").onclick = (click) => click.detail > 1 || dialog.close();
  input.value = dialog.returnValue = "";
  input.oninput = () => (part("yes").disabled = Boolean(typed) && input.value !== typed);
  input.oninput();
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
