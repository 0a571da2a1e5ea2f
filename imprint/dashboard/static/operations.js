// Buttons and forms with `data-op` run that operation, with `data-args` and the fields that were changed.
import { confirmed, report, toast } from "./notices.js";
import { refresh } from "./refresh.js";
import { call } from "./service.js";

const CARRIED = "imprint-notice";

function isChanged(field) {
  if (field.type === "hidden" || "always" in field.dataset) return true;
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.options) return !field.selectedOptions[0].defaultSelected;
  return field.value !== field.defaultValue;
}

function valueOf(field, known) {
  const parts = (separator) => field.value.split(separator).map((part) => part.trim()).filter(Boolean);
  if (field.type === "checkbox") return field.checked;
  if (field.dataset.as === "number") return field.valueAsNumber;
  if (field.dataset.as === "lines") return parts("\n");
  if (field.dataset.as === "added") return [...known, ...parts(",")];
  return field.value;
}

/** Under `data-under`, fields are settings, and an empty one asks for the default. */
function argumentsOf(source) {
  const args = JSON.parse(source.dataset.args);
  const { under } = source.dataset;
  const target = under ? (args[under] = {}) : args;
  for (const field of source.querySelectorAll("[name]:enabled")) {
    if (isChanged(field)) target[field.name] = under && !field.value ? null : valueOf(field, args[field.name]);
  }
  return args;
}

function whatGoes({ erased, records, samples, shared_with, backups }) {
  const others = Object.entries(records).filter(([type]) => type !== "entry");
  return [
    `This removes ${erased} ${erased === 1 ? "entry" : "entries"} from disk, with all versions.`,
    ...samples.slice(0, 5).map((entry) => `· ${entry.title}`),
    ...(others.length ? [`Other records: ${others.map(([type, n]) => `${type} ${n}`).join(", ")}.`] : []),
    ...shared_with.map((store) => `At the next sync it is erased from ${store} too.`),
    ...backups.map((path) => `The backup ${path} keeps its copy.`),
  ];
}

async function run(source) {
  const { op, ask, done, undo, then, typed } = source.dataset;
  const args = argumentsOf(source);
  if (ask) {
    const surveys = "survey" in source.dataset;
    const details = surveys ? whatGoes(await call(op, args)) : JSON.parse(source.dataset.details ?? "[]");
    if (!(await confirmed(ask, details, (source.querySelector("button:not([type])") ?? source).textContent, typed))) return;
    if (surveys) args.confirm = true;
  }
  const answer = await call(op, args);
  const { remaining = [] } = answer;
  const notice = remaining.length ? `${done} These files still hold some of it: ${remaining.join(", ")}` : done;
  if (then) {
    sessionStorage.setItem(CARRIED, notice);
    return location.assign(then);
  }
  const row = source.closest("li, article");
  const near = [row, row?.nextElementSibling, row?.previousElementSibling];
  await refresh();
  if (source instanceof HTMLFormElement) source.reset();
  if (!source.isConnected) {
    // The keyboard keeps its place in a list.
    const heir = near.find((one) => one?.isConnected)?.querySelector("a, button") ?? document.querySelector("main");
    heir.focus({ preventScroll: true });
  }
  if (notice || undo) toast(notice || "Done.", { undo: undo && (() => takeBack(JSON.parse(undo), answer).catch(report)) });
}

async function takeBack([op, args], answer) {
  await call(op, Object.fromEntries(Object.entries(args).map(([name, value]) => [name, value ?? answer[name]])));
  await refresh();
  toast("Undone.");
}

async function attempt(source) {
  if (source.ariaBusy === "true") return;
  source.ariaBusy = "true";
  try {
    await run(source);
  } catch (error) {
    report(error);
    const field = [...source.querySelectorAll("[name]")].find(({ name }) => name === error.field);
    field?.closest("details")?.setAttribute("open", "");
    field?.setAttribute("aria-invalid", "true");
    field?.focus();
  }
  source.ariaBusy = null;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-op]");
  if (button) attempt(button);
});
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-op]")) return;
  event.preventDefault();
  attempt(event.target);
});
if (sessionStorage.getItem(CARRIED)) toast(sessionStorage.getItem(CARRIED));
sessionStorage.removeItem(CARRIED);
