// Buttons and forms with `data-op` run that operation, with `data-args` and the fields that were changed.
import { argumentsOf, fieldsOf, isEdited, isSent, labelOf, settle, startOf, stored } from "./fields.js";
import { checkService, requireService } from "./live.js";
import { confirmed, report, toast } from "./notices.js";
import { actOnce } from "./pointer.js";
import { refresh } from "./refresh.js";
import { call, fetchPart } from "./service.js";

const CARRIED = "imprint-notice";
const MOST_NAMED = 5;
let queue = Promise.resolve(); // so that operations arrive in the order in which they were given

/** Such a form is emptied at once, so that the next item can be typed. */
const adds = (source) => source.matches("form[data-op^=add_], form:has([name^=add_])");
const brief = (text) => (text.length > 600 ? `${text.slice(0, 600)}…` : text);

function whatGoes({ erased, records, samples, shared_with, backups }) {
  const others = Object.entries(records).filter(([type]) => type !== "entry");
  return [
    `This removes ${erased} ${erased === 1 ? "entry" : "entries"} from disk, with all versions.`,
    ...samples.slice(0, MOST_NAMED).map((entry) => `· ${entry.title}`),
    ...(others.length ? [`Other records: ${others.map(([type, n]) => `${type} ${n}`).join(", ")}.`] : []),
    ...shared_with.map((store) => `At the next sync it is erased from ${store} too.`),
    ...backups.map((path) => `The backup ${path} keeps its copy.`),
  ];
}

function outcome(done, { remaining = [], dependents = [] }) {
  if (remaining.length) return `${done} These files still hold some of it: ${remaining.join(", ")}`;
  if (!dependents.length) return done;
  const titles = dependents.slice(0, MOST_NAMED).map(({ title }) => `“${title}”`).join(", ");
  const more = dependents.length > MOST_NAMED ? ` and ${dependents.length - MOST_NAMED} more` : "";
  return `${done} So is what rests on it: ${titles}${more}`;
}

/** All that a press means, read at once: the page may be drawn anew before its turn comes. */
function orderOf(source) {
  const fields = fieldsOf(source).filter(isSent);
  const edited = adds(source) ? [] : fields.filter(isEdited);
  const order = { ...source.dataset, args: argumentsOf(source, fields), edited };
  order.verb = (source.querySelector("button:not([type])") ?? source).textContent;
  order.sent = new Map(fieldsOf(source).map((field) => [field, field.value]));
  order.ask ??= edited.find((field) => field.dataset.ask)?.dataset.ask;
  if (order.undo) order.undo = JSON.parse(order.undo, (_, value) => (value?.sent ? added(order.args[value.sent], value.had) : value));
  else if (!order.ask && edited.length && edited.every((field) => field.type !== "password")) {
    order.undo = [order.op, argumentsOf(source, fields, stored)];
  }
  return order;
}

/** What another tab, a command or an agent has put into these fields since the user began to type. */
async function changedElsewhere(source, fields) {
  if (!fields.length) return [];
  const fresh = await fetchPart(location.href, "main");
  const key = source.hasAttribute("id") ? "id" : "data-args";
  const form = `form[${key}="${CSS.escape(source.getAttribute(key))}"]`;
  return fields.flatMap((field) => {
    const now = fresh.querySelector(`${form} [name="${CSS.escape(field.name)}"]`);
    const differs = now && ![startOf(field), field.value].includes(stored(now));
    return differs ? [`${labelOf(field)} is now: ${brief(stored(now)) || "empty"}`] : [];
  });
}

async function agreed(source, { op, args, ask, details = "[]", survey, typed, verb, edited }) {
  const changes = await changedElsewhere(source, edited);
  if (changes.length && !(await confirmed("This was changed while you typed", changes, "Overwrite"))) return false;
  if (!ask) return true;
  const lines = survey === undefined ? JSON.parse(details) : whatGoes(await call(op, args));
  return confirmed(ask, lines, verb, typed, source.matches(".danger, :not([data-ask])"));
}

/** Resolves to the answer, or to nothing if the user thought better of it. */
async function perform(source, order) {
  if (await agreed(source, order)) return call(order.op, "survey" in order ? { ...order.args, confirm: true } : order.args);
}

// Undoing an addition must leave what was there before.
function added(sent, had) {
  return had ? sent.filter((one) => !had.includes(one)) : sent;
}

async function show(source, { done, undo, then, sent }, answer) {
  const notice = outcome(done, answer);
  if (then) {
    if (sent.size) settle(source, sent);
    sessionStorage.setItem(CARRIED, notice);
    return location.assign(then.endsWith("id=") ? then + answer.id : then);
  }
  const row = source.closest("li, article");
  const near = [row, row?.nextElementSibling, row?.previousElementSibling];
  await redraw();
  if (sent.size && !adds(source)) settle(source, sent);
  if (!source.isConnected && document.activeElement === document.body) {
    // The keyboard keeps its place in a list.
    const heir = near.find((one) => one?.isConnected)?.querySelector("a, button") ?? document.querySelector("main");
    heir.focus({ preventScroll: true });
  }
  if (notice || undo) toast(notice || "Done.", { undo: undo && (() => takeBack(undo, answer).catch(report)) });
}

function redraw() {
  checkService(); // it shows a pause
  return refresh().catch(report);
}

async function takeBack([op, args], answer) {
  requireService();
  await call(op, Object.fromEntries(Object.entries(args).map(([name, value]) => [name, value ?? answer[name]])));
  await redraw();
  toast("Undone.");
}

/** The service names a field as programs do, and an entry by its id. */
function explain(source, error) {
  const field = fieldsOf(source).find(({ name }) => name === error.field?.replace(/\[.*/, ""));
  const titleOf = (id) => document.querySelector(`a.title[href$="id=${id}"]`)?.textContent.trim();
  let words = error.message.replace(/(?<=entry )[0-9a-f]{16,}/, (id) => (titleOf(id) ? `“${titleOf(id)}”` : id));
  if (field) {
    const [name, label] = [`\`${field.name}\``, `“${labelOf(field)}”`];
    words = words.includes(name) ? words.replace(name, () => label) : `${label}: ${words}`;
    field.closest("details")?.setAttribute("open", "");
    field.ariaInvalid = "true";
    field.focus();
  }
  toast(words, { failed: true });
}

async function attempt(source) {
  if (source.ariaBusy === "true") return;
  const order = orderOf(source);
  const emptied = adds(source) ? fieldsOf(source).filter((field) => field.type === "text" && field.name !== "project") : [];
  for (const field of emptied) field.value = "";
  if (!adds(source)) source.ariaBusy = "true";
  let answer;
  try {
    requireService();
    const turn = queue.then(() => perform(source, order));
    queue = turn.catch(() => {});
    answer = await turn;
  } catch (error) {
    explain(source, error);
  }
  if (answer) await show(source, order, answer);
  else for (const field of emptied) field.value = `${order.sent.get(field)} ${field.value}`.trim();
  source.ariaBusy = null;
}

document.addEventListener("click", (click) => {
  const button = click.target.closest("button[data-op]");
  if (button) actOnce(click, attempt(button));
  else if (click.target.matches("form[data-op] button")) actOnce(click);
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-op]")) return;
  event.preventDefault();
  // To the user, Save covers a concept that is typed beside the form.
  for (const other of form.closest("article")?.querySelectorAll("form:valid") ?? []) {
    if (other !== form && adds(other)) attempt(other);
  }
  attempt(form);
});
if (sessionStorage.getItem(CARRIED)) toast(sessionStorage.getItem(CARRIED));
sessionStorage.removeItem(CARRIED);
