import "./filters.js";
import "./operations.js";
import "./search.js";
import { follow } from "./live.js";
import { report } from "./notices.js";
import { ROOT, signOut } from "./service.js";

const root = document.documentElement;
const { stream, poll } = document.querySelector("main").dataset;
if (stream || poll) follow({ stream, poll });
if (ROOT) localStorage.setItem("imprint-root", ROOT); // for the page that asks to sign in

// In a cookie, so that the next page arrives in its theme and does not flash.
document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  document.cookie = `imprint-theme=${theme}; Path=/; SameSite=Strict; Max-Age=${theme === system ? 0 : 31536000}`;
});

document.getElementById("sign-out")?.addEventListener("click", () => {
  signOut().then(() => location.assign(`${ROOT}/`), report);
});

// At a narrow width the navigation is one row, which scrolls.
const nav = document.querySelector("nav");
nav.scrollLeft = (nav.querySelector("[aria-current]")?.offsetLeft ?? 0) - nav.clientWidth / 2;
