// Bringing the page up to date in place, so that focus, scroll, open details and typing all survive.
import { isSent } from "./fields.js";
import { steadily } from "./pointer.js";
import { fetchPart } from "./service.js";

const still = matchMedia("(prefers-reduced-motion: reduce)");
const OWN = ["open", "aria-busy", "aria-invalid"]; // set in the browser
let asked = 0;
let drawn = 0;

export async function refresh({ unasked = false } = {}) {
  const [mine, address] = [++asked, location.href];
  const fresh = await fetchPart(address, "main");
  if (mine < drawn || (mine < asked && address !== location.href)) return;
  drawn = mine;
  const before = places();
  const draw = () => morph(document.querySelector("main"), fresh);
  if (unasked) steadily(draw);
  else draw();
  if (!still.matches) glide(before);
}

// Not `node.id`: on a form, that is its field named "id".
const key = (node) => (node.nodeType === Node.ELEMENT_NODE ? node.getAttribute(node.nodeName === "OPTION" ? "value" : "id") : null);

function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.hasAttribute("data-kept")) return; // a script has filled it
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (OWN.includes(name) || node.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
    else node.removeAttribute(name);
  }
  const chosen = node.matches("form[data-op] select") && isSent(node) ? node.value : null;
  const unused = [...node.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((old) => old.nodeName === child.nodeName && key(old) === key(child));
    return [at < 0 ? null : unused.splice(at, 1)[0], child];
  });
  for (const old of unused) old.remove();
  let next = node.firstChild;
  for (const [old, child] of pairs) {
    // Moving an element takes its focus away, so the spaces between elements give way instead.
    while (old?.nodeType === Node.ELEMENT_NODE && next.nodeType === Node.TEXT_NODE) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (old && old === next) next = next.nextSibling;
    else node.insertBefore(old ?? child, next);
    if (old) morph(old, child);
  }
  if (chosen !== null) node.value = chosen; // its options may have changed places
}

function places() {
  const moving = document.querySelectorAll("[data-moves] > [id]");
  return new Map([...moving].map((item) => [item.id, item.getBoundingClientRect()]));
}

function glide(before) {
  for (const [id, now] of places()) {
    const then = before.get(id);
    if (then && then.x === now.x && then.y === now.y) continue;
    const start = then ? { translate: `${then.x - now.x}px ${then.y - now.y}px` } : { opacity: 0 };
    document.getElementById(id).animate([{ ...start, offset: 0 }], { duration: 260, easing: "ease-out" });
  }
}
