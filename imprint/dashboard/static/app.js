import "./filters.js";
import "./operations.js";
import "./search.js";
import { requireService } from "./live.js";
import { report } from "./notices.js";
import { ROOT, signOut } from "./service.js";

const root = document.documentElement;
if (ROOT) localStorage.setItem("imprint-root", ROOT); // for the page that asks to sign in

// In a cookie, so that the next page arrives in its theme and does not flash.
document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  document.cookie = `imprint-theme=${theme}; Path=/; SameSite=Strict; Max-Age=${theme === system ? 0 : 31536000}`;
});

async function leave() {
  requireService();
  await signOut();
  location.assign(`${ROOT}/`);
}

document.getElementById("sign-out")?.addEventListener("click", () => leave().catch(report));

// At a narrow width the navigation is one row, which scrolls.
const nav = document.querySelector("nav");
nav.scrollLeft = (nav.querySelector("[aria-current]")?.offsetLeft ?? 0) - nav.clientWidth / 2;
