// Toasts, and the question before something is lost.

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function toast(text, { failed = false, undo = null } = {}) {
  const note = element("div", text[0].toUpperCase() + text.slice(1), failed ? "toast bad" : "toast");
  if (undo) note.appendChild(element("button", "Undo")).addEventListener("click", undo);
  note.addEventListener("click", () => note.remove());
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), failed || undo ? 10000 : 3500);
}

export const report = (error) => toast(error.message, { failed: true });

/** With `typed`, the user has to write that word first. */
export function confirmed(question, details, verb, typed) {
  const part = (name) => document.getElementById(`confirm-${name}`);
  const dialog = document.getElementById("confirm");
  const input = part("typed").querySelector("input");
  part("title").textContent = question;
  part("details").replaceChildren(...details.map((line) => element("p", line)));
  part("typed").hidden = !typed;
  part("typed").firstChild.textContent = `Type ${typed} to go on`;
  part("yes").textContent = verb;
  part("no").onclick = () => dialog.close();
  input.value = dialog.returnValue = "";
  input.oninput = () => (part("yes").disabled = Boolean(typed) && input.value !== typed);
  input.oninput();
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
