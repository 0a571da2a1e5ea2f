// A click lands on what the user aimed at, or on nothing.
import { element, toast } from "./notices.js";

const DOUBLE_CLICK_MS = 500;
const NOTICED_MS = 1200; // until a user has seen that something else is under the pointer
const { style } = document.documentElement;
let at = null;
let lastEnter = -Infinity;

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

/** Cover the spot under the pointer until the promise settles. */
function shield(until) {
  const cover = document.body.appendChild(element("div", "", "shield"));
  cover.style.translate = `${at.x}px ${at.y}px`;
  cover.addEventListener("mousedown", (event) => event.preventDefault()); // the focus stays
  until.finally(() => cover.remove());
  return cover;
}

/** The second half of a double click would meet whatever the first has put there. */
export function actOnce(click, work) {
  if (click.detail && at) shield(Promise.all([pause(DOUBLE_CLICK_MS), work?.then(() => pause(DOUBLE_CLICK_MS / 2))]));
}

const pointedAt = () => at && document.elementFromPoint(at.x, at.y);
const meaning = (target) => JSON.stringify(target?.closest("[data-op]")?.dataset ?? null);

/** Make a change that the user did not ask for, and scroll so that what they point at stays where it is. */
export function steadily(change) {
  const target = pointedAt();
  const anchor = target?.closest("main [data-op]") ?? target?.closest("li")?.querySelector("[data-op]");
  const [top, meant] = [anchor?.getBoundingClientRect().top, meaning(target)];
  style.removeProperty("--slack");
  change();
  if (anchor?.isConnected) {
    const drift = () => anchor.getBoundingClientRect().top - top;
    if (drift() > 0) style.minHeight = `${scrollY + innerHeight + drift()}px`;
    scrollBy(0, drift());
    if (drift() <= -1) style.setProperty("--slack", `${-drift()}px`);
  }
  if (![meant, "null"].includes(meaning(pointedAt()))) {
    shield(pause(NOTICED_MS)).addEventListener("click", () => toast("That had just moved, so nothing was done."));
  }
}

for (const type of ["pointermove", "pointerdown"]) addEventListener(type, ({ x, y }) => (at = { x, y }), true);
document.documentElement.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && (at = null));
document.getElementById("confirm").addEventListener("click", (click) => {
  if (click.detail > 1) click.preventDefault(); // the first click opened it
  else if (click.target.matches("button")) actOnce(click);
});
document.getElementById("toasts").addEventListener("click", actOnce);
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("button[data-op]")) return;
  if (event.timeStamp - lastEnter < DOUBLE_CLICK_MS) event.preventDefault();
  lastEnter = event.timeStamp;
});
