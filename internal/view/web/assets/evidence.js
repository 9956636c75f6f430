// Lights up the events that a decision rests on. Pointing at a decision or
// focusing it shows them for a moment; a click keeps them lit.
//
// A decision's elements carry data-decision (its number), and its card carries
// data-evidence. Whatever stands for events carries their positions in data-at.

/** The number of the decision that is kept lit. A link to #d2 starts with that one. */
let pinned = /^#d(\d+)$/.exec(location.hash)?.[1];
/** @type {string | undefined} */
let pointed;

/** @param {EventTarget | null} target */
function decisionAt(target) {
  const element = target instanceof Element ? target.closest("[data-decision]") : null;
  return element?.getAttribute("data-decision") ?? undefined;
}

function light() {
  const number = pointed ?? pinned;
  const card = number ? document.getElementById(`d${number}`) : null;
  const evidence = new Set(card?.dataset.evidence?.split(" "));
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

/** Scrolls a wide timeline, and nothing else, to the last of the evidence. */
function reveal() {
  const track = document.querySelector(".track");
  const column = [...document.querySelectorAll(".column.lit")].at(-1)?.getBoundingClientRect();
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
  light();
  reveal();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  pinned = pointed = undefined;
  light();
});

light();
reveal();
