// The memory map's labels, highlights and cluster names. The service has laid it out.
import { Camera } from "./camera.js";
import { element } from "./notices.js";
import { call } from "./service.js";

const LINGER_MS = 350; // a pointer that only crosses a cluster costs no model call
const MEMORY_LABEL_SCALE = 2;
const all = (selector) => [...document.querySelectorAll(selector)];
const svg = document.getElementById("map");
const tip = document.getElementById("cluster-name");
const labels = all(".label");
const nodes = all(".node").map((link, number) => ({
  link,
  text: labels[number],
  x: Number(link.dataset.x),
  y: Number(link.dataset.y),
  isMemory: link.matches(".memory-node"),
  degree: Number(link.dataset.degree),
  letters: labels[number].textContent.length,
}));
const byImportance = nodes.toSorted((a, b) => a.isMemory - b.isMemory || b.degree - a.degree);
const rims = all(".halo").flatMap(({ cx, cy, r, dataset: { cluster } }) =>
  [-1, 1].map((side) => ({ cluster, x: cx.baseVal.value + side * r.baseVal.value, y: cy.baseVal.value + side * r.baseVal.value })),
);
const names = new Map();
let camera;
let lingering;
let lit = null;
let pointed = null;

/** As many labels as fit without touching, the best-connected first. */
function label() {
  const taken = [];
  const near = byImportance.filter(({ link }) => link.matches(".near"));
  for (const text of labels) text.classList.remove("named");
  for (const node of pointed ? [pointed, ...near] : byImportance) {
    if (node.isMemory && !pointed && camera.scale < MEMORY_LABEL_SCALE) continue;
    const box = { x: node.x * camera.scale, y: node.y * camera.scale, half: node.letters * 3.3 + 3 };
    if (taken.some(({ x, y, half }) => Math.abs(x - box.x) < half + box.half && Math.abs(y - box.y) < 19)) continue;
    taken.push(box);
    node.text.classList.add("named");
  }
}

function pointAt(number) {
  if ((nodes[number] ?? null) === pointed) return;
  pointed = nodes[number] ?? null;
  const near = new Set([number]);
  for (const line of all("#map line")) {
    const ends = line.dataset.ends.split(" ");
    if (line.classList.toggle("near", ends.includes(number))) ends.forEach((end) => near.add(end));
  }
  for (const { link } of nodes) link.classList.toggle("near", near.has(link.dataset.node));
  label();
}

function light(cluster) {
  if (cluster === lit) return;
  lit = cluster;
  clearTimeout(lingering);
  for (const part of all(".halo, .cluster")) part.classList.toggle("lit", part.dataset.cluster === cluster);
  const row = document.querySelector(".cluster.lit");
  tip.hidden = !row;
  if (!row) return;
  const ids = row.dataset.ids.split(" ");
  const title = row.querySelector(".title");
  const show = () => {
    const by = names.get(cluster)?.by === "model" ? "named by the model" : "named by its top concepts";
    tip.replaceChildren(title.textContent, element("small", `${ids.length} ${ids.length > 1 ? "memories" : "memory"}, ${by}`));
  };
  show();
  if (names.has(cluster)) return;
  lingering = setTimeout(async () => {
    names.set(cluster, null);
    const named = await call("name_cluster", { ids }).catch(() => null); // its concepts still name it
    names.set(cluster, named);
    if (named) title.textContent = named.name;
    if (lit === cluster) show();
  }, LINGER_MS);
}

if (svg) {
  camera = new Camera(svg, document.getElementById("world"), label);
  const fit = () => camera.fit([...nodes, ...rims]);
  const view = document.querySelector(".map-view");
  for (const type of ["pointerover", "focusin"]) {
    view.addEventListener(type, ({ target }) => {
      light(target.closest("[data-cluster]")?.dataset.cluster);
      pointAt(target.closest(".node")?.dataset.node);
    });
  }
  view.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && light(undefined));
  for (const row of all(".cluster")) {
    row.addEventListener("click", () => camera.fit(rims.filter(({ cluster }) => cluster === row.dataset.cluster)));
  }
  for (const button of all("[data-zoom]")) button.addEventListener("click", () => camera.zoom(Number(button.dataset.zoom)));
  document.getElementById("fit").addEventListener("click", fit);
  svg.addEventListener("keydown", ({ key }) => key === "0" && fit());
  fit();
  label();
  let width = svg.clientWidth;
  addEventListener("resize", () => {
    if (svg.clientWidth !== width) fit();
    width = svg.clientWidth;
  });
}
