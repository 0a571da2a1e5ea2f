// Filters live in the URL: a change rewrites it, and the page follows.
import { report } from "./notices.js";
import { refresh } from "./refresh.js";

const PAGING = ["page", "before", "tasks", "conflicts", "handoffs", "pending", "in_progress", "done", "lessons", "insights"];
let waiting;

function addressWith(form, dropped) {
  const address = new URL(location.href);
  for (const name of dropped) address.searchParams.delete(name);
  for (const { name, value, dataset } of form.querySelectorAll("[name]")) {
    if (value === (dataset.default ?? "")) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
  }
  return address;
}

function apply(event) {
  const form = event.target.closest("form[data-filters]");
  if (!form) return;
  if (event.type === "submit") event.preventDefault();
  clearTimeout(waiting);
  waiting = setTimeout(() => {
    history.replaceState(null, "", addressWith(form, PAGING));
    refresh().catch(report);
  }, event.target.type === "search" ? 200 : 40);
}

document.addEventListener("input", apply);
document.addEventListener("submit", apply);

const switcher = document.getElementById("switcher");
switcher.addEventListener("change", () => location.assign(addressWith(switcher, [...PAGING, "id", "edit", "session"])));
