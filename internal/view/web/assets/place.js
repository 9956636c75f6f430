// Keeps the reader's place while a live page changes around it. Whatever can be
// a place carries data-row: a turn in a list, or an event in a turn.

/** @param {Element} row */
function isInView(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** Returns the row under the pointer, or the focused one, or else the one in mid view of a scrolled page. */
export function currentRow() {
  const used = [document.querySelector("[data-row]:hover"), document.querySelector("[data-row]:focus-within")];
  const inView = [...document.querySelectorAll("[data-row]")].filter(isInView);
  const read = scrollY > 0 ? inView[Math.floor(inView.length / 2)] : undefined;
  return used.find((row) => row && inView.includes(row)) ?? read;
}

/** @param {Node} node */
export function isInUse(node) {
  return node instanceof Element && node.matches("[data-row]:is(:hover, :focus-within)");
}

/** Room added above and below the page, in pixels, when it was too short to scroll. */
let above = 0;
let below = 0;

function applyRoom() {
  document.body.style.setProperty("--room-above", `${String(above)}px`);
  document.body.style.setProperty("--room-below", `${String(below)}px`);
}

/**
 * Scrolls so that a row is back at a height in the window.
 * @param {Element} row
 * @param {number} top
 */
function restore(row, top) {
  const target = scrollY + row.getBoundingClientRect().top - top;
  above = Math.max(0, -target);
  below = Math.max(0, Math.ceil(target + innerHeight - document.body.offsetHeight));
  if (target <= 0) below = 0;
  applyRoom();
  scrollTo(scrollX, target);
}

/**
 * Notes where a timeline is scrolled to, and returns what brings it back: to its
 * end if it was there, and otherwise to the same event.
 * @param {Element} track
 */
function noteTrack(track) {
  const atEnd = track.scrollLeft + track.clientWidth >= track.scrollWidth - 2;
  const edge = track.getBoundingClientRect().left;
  const column = [...track.querySelectorAll(".column")].find((c) => c.getBoundingClientRect().left >= edge);
  const position = column?.getAttribute("data-at") ?? "";
  const left = column?.getBoundingClientRect().left ?? 0;
  return () => {
    const same = track.querySelector(`.column[data-at="${position}"]`);
    if (atEnd) track.scrollLeft = track.scrollWidth;
    else if (same) track.scrollLeft += same.getBoundingClientRect().left - left;
  };
}

/**
 * Runs a change to the page so that the current row and the timeline stay put.
 * @param {() => void} change
 */
export function keepingPlace(change) {
  const row = currentRow();
  const top = row?.getBoundingClientRect().top ?? 0;
  const restoreTracks = [...document.querySelectorAll(".track")].map(noteTrack);
  change();
  for (const restoreTrack of restoreTracks) restoreTrack();
  above = below = 0;
  applyRoom();
  if (row?.isConnected) restore(row, top);
}

/** The events kept above the one that is being read: more than half a screen. */
const context = 40;

/**
 * Returns the address to draw the page from. A long turn's page follows its end,
 * but not so far that the event being read would be left out.
 */
export function currentAddress() {
  const address = new URL(location.href);
  const first = Number(document.getElementById("story")?.dataset.first);
  const position = Number(/^e(\d+)$/.exec(currentRow()?.id ?? "")?.[1]);
  if (first && position && !address.searchParams.has("from") && !address.searchParams.has("decision")) {
    address.searchParams.set("from", String(Math.max(first, position - context)));
  }
  return address;
}

for (const track of document.querySelectorAll(".track.tail")) track.scrollLeft = track.scrollWidth;
