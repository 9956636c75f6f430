// Keeps a page up to date: asks the server whether it has changed, and patches
// the new one in. The button says truthfully whether that is working.

import { localize } from "./clock.js";
import { patch } from "./patch.js";
import { currentAddress, isInUse, keepingPlace } from "./place.js";

/** The least time between requests, in ms. It outlasts the lag of lists. */
const interval = 1000;
/** A page rests this many times as long as its requests take, to spare a busy service. */
const restFactor = 5;
const longestRest = 5000;
/** A request that is open this long is shown as a hang, and after requestLimit it is made anew. */
const hangAfter = 2000;
const requestLimit = 20_000;

const labels = {
  live: "Live",
  paused: "Paused",
  hanging: "Not answering",
  offline: "Reconnecting",
  signedOut: "Sign in again",
};
/** @typedef {keyof labels} State */

/**
 * Brings `main` up to date.
 * @param {HTMLElement} main
 * @param {() => boolean} wanted is false once the viewer has paused
 * @returns {Promise<State>}
 */
async function refresh(main, wanted) {
  const address = currentAddress();
  const response = await fetch(address.origin + address.pathname + address.search, {
    // X-Requested-With asks for a refusal that makes the browser show no prompt.
    headers: { "If-None-Match": main.dataset.version ?? "", "X-Requested-With": "fetch" },
    signal: AbortSignal.timeout(requestLimit),
  });
  if (response.status === 304) return "live";
  if (response.status === 401) return "signedOut";
  const next = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  // A turn that was deleted must not stay on show.
  if (!next || !(response.ok || response.status === 404)) return "offline";
  if (!wanted()) return "paused";
  localize(next);
  keepingPlace(() => {
    patch(main, next, isInUse);
  });
  document.dispatchEvent(new Event("patched"));
  return "live";
}

/**
 * Waits for a time, or until the viewer comes back to the page or resumes it.
 * @param {number} milliseconds
 * @param {HTMLElement} button
 */
async function rest(milliseconds, button) {
  const listening = new AbortController();
  await new Promise((wake) => {
    setTimeout(wake, milliseconds);
    document.addEventListener("visibilitychange", wake, { signal: listening.signal });
    button.addEventListener("click", wake, { signal: listening.signal });
  });
  listening.abort();
}

/**
 * @param {HTMLElement} main
 * @param {HTMLElement} button
 */
async function keepLive(main, button) {
  let paused = false;
  /** @type {State} */
  let state = "live";
  const wanted = () => !paused;
  const show = (/** @type {State} */ next) => {
    state = next;
    button.dataset.state = paused ? "paused" : state;
    button.textContent = labels[paused ? "paused" : state];
  };
  show("live");
  button.hidden = false;
  button.addEventListener("click", () => {
    if (state === "signedOut") location.reload();
    else paused = !paused;
    show(state === "paused" ? "live" : state);
  });

  // One slow answer was a hiccup, so the quicker of the last two sets the pace.
  for (let took = [0, 0]; button.dataset.state !== "signedOut"; ) {
    await rest(Math.min(Math.max(interval, restFactor * Math.min(...took)), longestRest), button);
    if (document.hidden || !wanted()) continue;
    const start = performance.now();
    const hang = setTimeout(show, hangAfter, "hanging");
    const result = await refresh(main, wanted).catch(() => /** @type {const} */ ("offline"));
    clearTimeout(hang);
    show(result);
    took = [took[1] ?? 0, result === "offline" ? 0 : performance.now() - start];
  }
}

const main = document.querySelector("main");
const button = document.getElementById("live");
if (main?.dataset.version && button) void keepLive(main, button);
