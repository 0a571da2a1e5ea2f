// A form's fields: what the user has changed, from what, and how their typing outlasts a save.
const begun = new WeakMap(); // what a field held when the user began to change it

export const fieldsOf = (form) => [...form.querySelectorAll("[name]:enabled")];
export const labelOf = (field) => field.ariaLabel ?? field.labels?.[0]?.firstChild.textContent.trim() ?? field.name;
export const startOf = (field) => begun.get(field) ?? stored(field);
export const isEdited = (field) => field.value !== stored(field);
export const isSent = (field) => field.type === "hidden" || "always" in field.dataset || isEdited(field);

/** What the service last drew in it. */
export function stored(field) {
  return field.options ? ([...field.options].find((one) => one.defaultSelected) ?? field.options[0]).value : field.defaultValue;
}

/** The source's arguments with these fields. Under `data-under` they are settings, and an empty one asks for the default. */
export function argumentsOf(source, fields, textOf = (field) => field.value) {
  const args = JSON.parse(source.dataset.args);
  const { under } = source.dataset;
  const target = under ? (args[under] = {}) : args;
  for (const field of fields) target[field.name] = under && !textOf(field) ? null : typed(textOf(field), field.dataset.as);
  return args;
}

function typed(text, as) {
  if (as === "number") return Number(text);
  const separator = { lines: "\n", commas: "," }[as];
  return separator ? text.split(separator).map((part) => part.trim()).filter(Boolean) : text;
}

/** Let the fields follow the service again, but for what was typed since `sent` and a choice that is meant to last. */
export function settle(form, sent) {
  const lasts = (field) => field.value !== sent.get(field) || (field.name === "project" && isEdited(field));
  const kept = fieldsOf(form).filter(lasts).map((field) => [field, field.value, field.selectionStart, field.selectionEnd]);
  form.reset();
  for (const field of fieldsOf(form)) {
    begun.delete(field);
    field.ariaInvalid = null;
  }
  for (const [field, value, start, end] of kept) {
    field.value = value;
    if (start != null) field.setSelectionRange(start, end);
  }
}

document.addEventListener("input", ({ target }) => {
  if (!target.closest("form[data-op]")) return;
  target.ariaInvalid = null;
  begun.set(target, startOf(target));
});
addEventListener("beforeunload", (event) => {
  const fields = document.querySelectorAll("form[data-op] :is(input, textarea):not([name=project])");
  if ([...fields].some(isEdited)) event.preventDefault();
});
