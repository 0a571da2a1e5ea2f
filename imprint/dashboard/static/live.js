// Views that follow the service: by server-sent events where they work, and by polling where they do not.
import { refresh } from "./refresh.js";

const FALLBACK_MS = 2000;
const RESYNC_MS = 30000; // ages move on, and not every change has an event
const LEAST_GAP_MS = 250;

export function follow({ stream, poll }) {
  const badge = document.getElementById("connection");
  const notice = document.getElementById("offline");
  let source = null;
  let connected = false;
  let wanted = false;
  let busy = false;
  let last = Date.now();

  function show(state, cause = "") {
    notice.textContent = cause && `${cause} This is how things last stood.`;
    badge.dataset.state = state;
    badge.textContent = state[0].toUpperCase() + state.slice(1);
  }

  async function update() {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted) {
      wanted = false;
      last = Date.now();
      await refresh().then(() => show(connected || !stream ? "live" : "polling"), (error) => show("offline", error.message));
      await new Promise((resume) => setTimeout(resume, LEAST_GAP_MS));
    }
    busy = false;
  }

  // A browser has six connections to a host, so a hidden tab gives its own back.
  function connect() {
    source?.close();
    connected = false;
    if (document.hidden || !stream || !window.EventSource) return;
    source = new EventSource(stream);
    source.addEventListener("hello", () => {
      connected = true;
      update();
    });
    source.addEventListener("change", update);
    source.addEventListener("error", () => (connected = false));
  }

  setInterval(() => {
    const gap = connected ? RESYNC_MS : Number(poll ?? FALLBACK_MS);
    if (!document.hidden && Date.now() - last >= gap) update();
  }, 500);
  document.addEventListener("visibilitychange", connect);
  if (!stream) show("live");
  connect();
}
