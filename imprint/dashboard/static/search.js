// The search that `/` opens over any view.
import { element } from "./notices.js";
import { fetchPart, ROOT } from "./service.js";

const dialog = document.getElementById("search");
const input = dialog.querySelector("input");
const results = document.getElementById("search-results");
let latest = 0;
let shown = Promise.resolve();

const links = () => [...results.querySelectorAll("a")];

function choose(link) {
  for (const other of links()) other.ariaCurrent = other === link ? "true" : null;
  link?.scrollIntoView({ block: "nearest" });
}

async function search() {
  const mine = ++latest;
  await new Promise((resume) => setTimeout(resume, input.value ? 90 : 0));
  if (mine !== latest) return;
  const project = new URLSearchParams(location.search).get("project") ?? "";
  const address = `${ROOT}/search?${new URLSearchParams({ project, q: input.value })}`;
  const hits = await fetchPart(address, "#hits").catch((error) => element("p", error.message, "empty"));
  if (mine !== latest) return;
  results.replaceChildren(hits);
  choose(links()[0]);
}

function open() {
  dialog.showModal();
  input.select();
  shown = search();
}

input.addEventListener("input", () => (shown = search()));
input.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (step) {
    event.preventDefault();
    const all = links();
    choose(all.at((all.findIndex((link) => link.ariaCurrent) + step) % all.length));
  } else if (event.key === "Enter") {
    await shown;
    results.querySelector("[aria-current]")?.click();
  } else if (event.key === "Escape") {
    dialog.close(); // a search field would only clear itself
  }
});
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
document.getElementById("open-search").addEventListener("click", open);
document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("textarea, input:not([type=range], [type=checkbox])");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  open();
});
