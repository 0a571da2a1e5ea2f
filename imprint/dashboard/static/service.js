// Talking to the service. Stored text only ever arrives as escaped HTML or is set as text.
export const ROOT = document.documentElement.dataset.root;
const SIGNED_OUT = "This browser is signed out. Run `imprint dashboard`.";
const STOPPED = "The service is not running. `imprint flow up` starts it.";
const HUNG = "The service is there but does not answer. If that lasts, run `imprint flow down` and `imprint flow up`.";
let unanswered = 0; // requests that change something

export const isWaiting = () => unanswered > 0;

async function send(address, options = {}) {
  const changes = options.method && !options.signal ? 1 : 0;
  unanswered += changes;
  try {
    return await fetch(address, options);
  } catch (error) {
    throw new Error(error.name === "TimeoutError" ? HUNG : STOPPED);
  } finally {
    unanswered -= changes;
  }
}

/** Run an operation. A failure carries the service's own words, and the field that it names. */
export async function call(operation, args, signal) {
  const response = await send(`${ROOT}/imprint/op/${operation}`, { method: "POST", body: JSON.stringify(args), signal });
  if (response.status === 401) throw new Error(SIGNED_OUT);
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.error), { field: result.field });
  return result;
}

export async function signOut() {
  const response = await send(`${ROOT}/sign-out`, { method: "POST" });
  if (!response.ok) throw new Error("This browser is still signed in. Try again.");
}

/** One element of a page, as the service draws it now. */
export async function fetchPart(address, selector) {
  const response = await send(address);
  const part = new DOMParser().parseFromString(await response.text(), "text/html").querySelector(selector);
  if (part) return part;
  throw new Error(response.status === 401 ? SIGNED_OUT : "The page could not be drawn.");
}
