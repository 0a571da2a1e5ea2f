// Stepping through a session: by the slider, or by itself.
const STEP_MS = 900;
const position = document.getElementById("position");
const button = document.getElementById("play");
const steps = [...document.querySelectorAll("[data-step]")];
let timer = null;

function show(number) {
  position.value = number;
  document.getElementById("step-number").value = `${number} of ${steps.length}`;
  const current = steps[number - 1];
  for (const step of steps) step.ariaCurrent = step === current ? "step" : null;
  current.closest(".fold")?.setAttribute("open", "");
  current.scrollIntoView({ block: "nearest" });
}

function pause() {
  clearInterval(timer);
  timer = null;
  button.textContent = "Play";
}

function advance() {
  if (position.valueAsNumber < steps.length) return show(position.valueAsNumber + 1);
  pause();
  const next = document.querySelector("[rel=next]");
  if (next) location.assign(`${next.href}#play`);
}

function play() {
  show(position.valueAsNumber < steps.length ? position.valueAsNumber : 1);
  timer = setInterval(advance, STEP_MS);
  button.textContent = "Pause";
}

if (steps.length) {
  button.addEventListener("click", () => (timer ? pause() : play()));
  position.addEventListener("input", () => {
    pause();
    show(position.valueAsNumber);
  });
  if (location.hash === "#play") play();
  const sought = document.querySelector(".sought");
  sought?.scrollIntoView({ block: "start" });
  if (sought) position.value = steps.indexOf(sought) + 1;
}
