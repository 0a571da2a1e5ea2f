// Every page watches whether the service answers. Some also follow it: by server-sent events, or else by polling.
import { toast, worded } from "./notices.js";
import { pause, steadily } from "./pointer.js";
import { refresh } from "./refresh.js";
import { call, isWaiting } from "./service.js";

const PULSE_MS = 3000;
const PATIENCE_MS = 5000; // with the pulse, a hung service shows within ten seconds
const FALLBACK_MS = 2000;
const RESYNC_MS = 30000; // ages move on, and not every change has an event
const LEAST_GAP_MS = 250;

const { stream, poll } = document.querySelector("main").dataset;
const follows = Boolean(stream || poll);
const [badge, offline, paused] = ["connection", "offline", "paused"].map((id) => document.getElementById(id));
let silence = ""; // why the service does not answer
let undrawn = ""; // why this view could not be drawn
let checks = 0;
let source = null;
let connected = false;
let wanted = false;
let busy = false;
let last = Date.now();

function show() {
  const cause = silence || undrawn;
  const state = cause ? "Offline" : !follows ? "" : connected || !stream ? "Live" : "Polling";
  badge.dataset.state = state.toLowerCase();
  if (badge.textContent !== state) badge.textContent = state;
  if ((offline.dataset.cause ?? "") === cause) return;
  offline.dataset.cause = cause;
  steadily(() => offline.replaceChildren(...(cause ? [worded(`${cause} This is how things last stood.`)] : [])));
}

/** A request to a hung service would be carried out at some later time, when nobody expects it. */
export function requireService() {
  if (silence) throw new Error(`Nothing was done. ${silence}`);
}

export async function checkService() {
  const mine = ++checks;
  const found = await call("status", {}, AbortSignal.timeout(PATIENCE_MS)).catch((error) => error);
  if (mine !== checks) return;
  const before = silence;
  silence = found instanceof Error ? found.message : "";
  if (!silence && found.ready && paused.hidden === found.paused) steadily(() => (paused.hidden = !found.paused));
  if (silence && !before && isWaiting()) toast(`${silence} What you asked for may still be done.`, { failed: true });
  if (before && !silence) connect();
  show();
}

async function update() {
  wanted = true;
  if (busy) return;
  busy = true;
  while (wanted) {
    wanted = false;
    last = Date.now();
    undrawn = await refresh({ unasked: true }).then(() => "", (error) => error.message);
    show();
    await pause(LEAST_GAP_MS);
  }
  busy = false;
}

// A browser has six connections to a host, so a hidden tab gives its own back.
function connect() {
  source?.close();
  connected = false;
  if (document.hidden || !stream) return;
  source = new EventSource(stream);
  source.addEventListener("hello", () => {
    connected = true;
    update();
  });
  source.addEventListener("change", update);
  source.addEventListener("error", () => (connected = false));
}

async function watch() {
  for (;;) {
    await pause(PULSE_MS);
    if (!document.hidden) await checkService();
  }
}

setInterval(() => {
  const gap = connected ? RESYNC_MS : Number(poll ?? FALLBACK_MS);
  if (follows && !silence && !document.hidden && Date.now() - last >= gap) update();
}, 500);
document.addEventListener("visibilitychange", connect);
// The browser's own error page would not give the cause, and would take this page away.
document.addEventListener("click", (click) => {
  if (!silence || click.target.closest("a[href]")?.origin !== location.origin) return;
  click.preventDefault();
  toast(silence, { failed: true });
});
if (!stream) show();
connect();
watch();
