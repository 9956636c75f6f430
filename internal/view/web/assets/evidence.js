// Lights up the events that a decision rests on. Pointing at a decision or
// focusing it shows them for a moment; a click keeps them lit.
//
// A decision's elements carry data-decision (its number), and its card carries
// data-evidence. Whatever stands for events carries their positions in data-at.

/**
 * The number of the decision that is kept lit.
 * @type {string | undefined}
 */
let pinned = new URLSearchParams(location.search).get("decision") ?? undefined;
/**
 * The position of the event that the address names. It is lit while no decision is.
 * @type {string | undefined}
 */
let named;
/** @type {string | undefined} */
let pointed;

/** How many events are shown before one that a link names: half of a page. */
const eventsBefore = 100;

/** @param {EventTarget | null} target */
function decisionAt(target) {
  const element = target instanceof Element ? target.closest("[data-decision]") : null;
  return element?.getAttribute("data-decision") ?? undefined;
}

function light() {
  const number = pointed ?? pinned;
  const card = number ? document.getElementById(`d${number}`) : null;
  const evidence = new Set(card ? card.dataset.evidence?.split(" ") : [named]);
  for (const element of document.querySelectorAll("[data-at]")) {
    const positions = element.getAttribute("data-at")?.split(" ") ?? [];
    element.classList.toggle("lit", positions.some((position) => evidence.has(position)));
  }
  for (const element of document.querySelectorAll("[data-decision]")) {
    const own = decisionAt(element);
    element.classList.toggle("chosen", own === number);
    element.querySelector("[aria-pressed]")?.setAttribute("aria-pressed", String(own === pinned));
  }
}

/** Scrolls a wide timeline, and nothing else, to the named event or the last of the evidence. */
function reveal() {
  const track = document.querySelector(".track");
  const column = (document.querySelector(`.column[data-at="${named ?? ""}"]`) ?? [...document.querySelectorAll(".column.lit")].at(-1))?.getBoundingClientRect();
  if (!track || !column) return;
  const view = track.getBoundingClientRect();
  if (column.left < view.left || column.right > view.right) track.scrollLeft += column.right - view.right + view.width / 5;
}

/** @param {Event} event */
function point(event) {
  const number = decisionAt(event.target);
  if (number === pointed) return;
  pointed = number;
  light();
}

/**
 * Goes to the part of a long turn that holds what the address names, unless this is it.
 * @param {string} name the parameter that picks the part
 * @param {string} value
 */
function goTo(name, value) {
  const address = new URL(location.href);
  address.searchParams.delete("from");
  address.searchParams.set(name, value);
  if (address.href !== location.href) location.replace(address);
}

/** Lights what the address names: decision 2 for #d2, and event 9 for #e9. */
function followAddress() {
  const [, kind, number = ""] = /^#([de])([1-9]\d{0,8})$/.exec(location.hash) ?? [];
  const target = document.getElementById(location.hash.slice(1));
  named = kind === "e" ? number : undefined;
  if (kind === "e" && !target) goTo("from", String(Math.max(1, Number(number) - eventsBefore)));
  if (kind === "d") {
    pinned = number;
    if (!document.getElementById(`e${target?.dataset.cause ?? ""}`)) goTo("decision", number);
  }
  light();
  reveal();
}

addEventListener("hashchange", followAddress);
document.addEventListener("pointerover", point);
document.addEventListener("focusin", point);
document.addEventListener("patched", light);

document.addEventListener("click", (event) => {
  const number = decisionAt(event.target);
  if (!number) return;
  // Following a link to the evidence must not put it out.
  const followed = event.target instanceof Element && event.target.closest("a");
  pinned = number === pinned && !followed ? undefined : number;
  pointed = pinned;
  named = undefined;
  light();
  reveal();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  pinned = pointed = named = undefined;
  light();
});

if (document.getElementById("story")) followAddress();
