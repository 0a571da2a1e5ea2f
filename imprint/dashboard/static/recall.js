// The model's answer, which arrives after its sources.
import { element } from "./notices.js";
import { call } from "./service.js";

const place = document.querySelector("#answer[data-question]");

function citation(part, sources) {
  const id = sources[/^\[(\d+)\]$/.exec(part)?.[1] - 1];
  const source = id && document.querySelector(`[data-id="${CSS.escape(id)}"]`);
  return source ? Object.assign(element("a", `[${source.id.split("-")[1]}]`), { href: `#${source.id}` }) : part;
}

async function answer() {
  // Kept with the history entry, so that a reload or going back is not paid for again.
  const shown = [...document.querySelectorAll("[data-id]")].map((source) => source.dataset.id).join();
  if (history.state?.shown === shown) return history.state;
  const { answer: text, sources, cited, skipped } = await call("answer", JSON.parse(place.dataset.question));
  if (!text) throw new Error(`No written answer (${skipped}).`);
  const uncited = cited.map((number) => `[${number}]`).filter((mark) => !text.includes(mark));
  const found = { shown, text: [text, ...uncited].join(" "), sources: sources.map(({ id }) => id) };
  history.replaceState(found, "");
  return found;
}

if (place) {
  try {
    const { text, sources } = await answer();
    place.replaceChildren(...text.split(/(\[\d+\])/).map((part) => citation(part, sources)));
    // Following a citation must not make a new history entry, which would lack the answer.
    place.addEventListener("click", (event) => {
      if (!event.target.hash) return;
      event.preventDefault();
      const kept = history.state;
      location.replace(event.target.hash);
      history.replaceState(kept, "");
    });
  } catch (error) {
    document.getElementById("unanswered").textContent = error.message;
    Object.assign(document.getElementById("written"), { hidden: true }).dataset.kept = "";
    document.getElementById("quoted").hidden = false;
  }
  place.ariaBusy = null;
}
