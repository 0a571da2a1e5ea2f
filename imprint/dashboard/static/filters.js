// Filters live in the URL: a change rewrites it, and the page follows.
import { report } from "./notices.js";
import { refresh } from "./refresh.js";

const PAGING = ["page", "before", "tasks", "conflicts", "handoffs", "pending", "in_progress", "done", "lessons", "insights"];
const SWITCHING = "imprint-switching";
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
  if (!event.target.checkValidity()) return; // such as the year 0002, on the way to 2026
  waiting = setTimeout(() => {
    history.replaceState(history.state, "", addressWith(form, PAGING));
    refresh().catch(report);
  }, event.target.type === "search" ? 200 : 40);
}

document.addEventListener("input", apply);
document.addEventListener("submit", apply);

const switcher = document.getElementById("switcher");
let byKey = false;
for (const type of ["keydown", "pointerdown"]) switcher.addEventListener(type, () => (byKey = type === "keydown"));
switcher.addEventListener("change", () => {
  // Each arrow key loads a page, which has to hand the focus back for the next one.
  if (byKey) sessionStorage.setItem(SWITCHING, "yes");
  location.assign(addressWith(switcher, [...PAGING, "id", "edit", "session"]));
});
if (sessionStorage.getItem(SWITCHING)) switcher.elements.project.focus();
sessionStorage.removeItem(SWITCHING);
// Going back would restore the choice that led away, over another project's page.
addEventListener("pageshow", ({ persisted }) => persisted && switcher.reset());
