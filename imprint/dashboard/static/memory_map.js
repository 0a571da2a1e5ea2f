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
  isFound: link.matches(".found"),
  degree: Number(link.dataset.degree),
}));
const byImportance = nodes.toSorted((a, b) => b.isFound - a.isFound || a.isMemory - b.isMemory || b.degree - a.degree);
const byCluster = byImportance.toSorted((a, b) => b.isFound - a.isFound || a.link.dataset.cluster - b.link.dataset.cluster);
const haloNames = all(".halo-name");
const rims = all(".halo").flatMap(({ cx, cy, r, dataset: { cluster } }) =>
  [-1, 1].map((side) => ({ cluster, x: cx.baseVal.value + side * r.baseVal.value, y: cy.baseVal.value + side * r.baseVal.value })),
);
const names = new Map();
let camera;
let lingering;
let lit = null;
let pointed = null;

/** As many labels as fit without touching: files that were asked for, clusters, and then the best-connected. */
function label() {
  const taken = [];
  const clusters = haloNames.map((text) => ({ text, x: Number(text.getAttribute("x")), y: text.getAttribute("y") - 16 / camera.scale }));
  const near = byImportance.filter(({ link }) => link.matches(".near"));
  const usual = [...byImportance.filter(({ isFound }) => isFound), ...clusters, ...byImportance];
  for (const text of [...labels, ...haloNames]) text.classList.remove("named");
  for (const { text, x, y, isMemory } of pointed ? [pointed, ...near] : usual) {
    if (isMemory && !pointed && camera.scale < MEMORY_LABEL_SCALE) continue;
    const box = { x: x * camera.scale, y: y * camera.scale, half: text.textContent.length * 3.4 + 3 };
    if (taken.some((other) => Math.abs(other.x - box.x) < other.half + box.half && Math.abs(other.y - box.y) < 19)) continue;
    taken.push(box);
    text.classList.add("named");
  }
}

function step(by) {
  const at = byCluster.findIndex(({ link }) => link === document.activeElement);
  byCluster.at((at < 0 && by < 0 ? -1 : at + by) % byCluster.length).link.focus({ preventScroll: true });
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
    if (named?.by === "model") haloNames.find((text) => text.dataset.cluster === cluster).textContent = named.name;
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
      pointAt(target.closest("[data-node]")?.dataset.node);
      if (type === "focusin" && pointed && target.matches(":focus-visible")) camera.centre(pointed);
    });
  }
  view.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && light(undefined));
  for (const row of all(".cluster")) {
    row.addEventListener("click", () => camera.fit(rims.filter(({ cluster }) => cluster === row.dataset.cluster)));
  }
  for (const button of all("[data-zoom]")) button.addEventListener("click", () => camera.zoom(Number(button.dataset.zoom)));
  document.getElementById("fit").addEventListener("click", fit);
  svg.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (!ctrlKey && !metaKey) ({ 0: fit, n: () => step(1), p: () => step(-1) })[key.toLowerCase()]?.();
  });
  fit();
  label();
  let width = svg.clientWidth;
  addEventListener("resize", () => {
    if (svg.clientWidth !== width) fit();
    width = svg.clientWidth;
  });
}
