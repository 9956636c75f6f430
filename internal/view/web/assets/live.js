// Keeps a page up to date: asks the server whether it has changed, and patches
// the new one in, so that focus, scroll and whatever was opened stay put.

/** The least time between requests, in ms. It outlasts the lag of lists. */
const interval = 1000;
/** A page rests this many times as long as its last request took, to spare a busy service. */
const rest = 10;
const longestRest = 60_000;

const labels = { live: "Live", paused: "Paused", held: "Held while in use", offline: "Reconnecting" };

/**
 * Makes `old` look like `next`, keeping every node that both have.
 * @param {Node} old
 * @param {Node} next
 */
function patch(old, next) {
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old instanceof HTMLFormElement || old.isEqualNode(next)) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }

  const spare = [...old.childNodes];
  const pairs = [...next.childNodes].map((child) => {
    const i = spare.findIndex((node) => identity(node) === identity(child));
    return { child, kept: i < 0 ? undefined : spare.splice(i, 1)[0] };
  });
  for (const node of spare) node.remove();
  let place = old.firstChild;
  for (const { child, kept } of pairs) {
    if (kept) patch(kept, child);
    // An element that moves loses its focus and its hold on the scroll position,
    // so white space moves around elements, and they around the focused one.
    const due = place instanceof Text && kept instanceof Element ? place.nextElementSibling : place;
    if (kept && (kept === due || kept.contains(document.activeElement))) place = kept.nextSibling;
    else old.insertBefore(kept ?? child, place);
  }
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/**
 * Brings `main` up to date, unless that would remove what the user is on.
 * @param {HTMLElement} main
 * @returns {Promise<keyof labels>}
 */
async function refresh(main) {
  const response = await fetch(location.href, {
    headers: { "If-None-Match": main.dataset.version ?? "" },
    signal: AbortSignal.timeout(longestRest),
  });
  if (response.status === 304) return "live";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const next = page.querySelector("main");
  if (!response.ok || !next) return "offline";
  const focused = main.querySelector(":focus-visible")?.closest("[id]");
  if (focused && !page.getElementById(focused.id)) return "held";
  patch(main, next);
  document.dispatchEvent(new Event("patched"));
  return "live";
}

/**
 * @param {HTMLElement} main
 * @param {HTMLElement} button
 */
async function follow(main, button) {
  const paused = () => button.dataset.state === "paused";
  const show = (/** @type {keyof labels} */ state) => {
    button.dataset.state = state;
    button.textContent = labels[state];
  };
  show("live");
  button.hidden = false;
  button.addEventListener("click", () => {
    show(paused() ? "live" : "paused");
  });

  for (let took = 0; ; ) {
    await new Promise((wake) => setTimeout(wake, Math.min(Math.max(interval, rest * took), longestRest)));
    if (document.hidden || paused()) continue;
    const start = performance.now();
    const state = await refresh(main).catch(() => /** @type {const} */ ("offline"));
    took = performance.now() - start;
    if (!paused()) show(state);
  }
}

const main = document.querySelector("main");
const button = document.getElementById("live");
if (main?.dataset.version && button) void follow(main, button);
