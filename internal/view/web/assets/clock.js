// Puts every time in the viewer's zone, and keeps the age of open turns running.
// The server speaks UTC only, so the zone is added here to what the viewer types.

const timeFields = ["since", "until"];

/** @param {string} instant */
function localTime(instant) {
  const at = new Date(instant);
  const shifted = new Date(at.getTime() - at.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

/**
 * Gives a date or a time of day the viewer's zone, and leaves anything else as it is.
 * @param {string} typed
 */
function withZone(typed) {
  const [, day, time = "00:00"] = /^\s*(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?\s*$/.exec(typed) ?? [];
  const at = new Date(`${day ?? ""}T${time}`);
  // A browser would read 30 February as March. The server names the mistake.
  if (!day || Number.isNaN(at.getTime()) || !localTime(at.toISOString()).startsWith(day)) return typed;
  return at.toISOString().replace(".000", "");
}

/**
 * @param {FormData | URLSearchParams} fields
 * @returns {boolean} whether any changed
 */
function addZones(fields) {
  let changed = false;
  for (const name of timeFields) {
    const typed = fields.get(name);
    if (typeof typed !== "string" || withZone(typed) === typed) continue;
    fields.set(name, withZone(typed));
    changed = true;
  }
  return changed;
}

/**
 * Writes an age in its two largest units.
 * @param {number} milliseconds
 */
function age(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const units = Object.entries({ d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 });
  const largest = units.findIndex(([unit, n]) => n >= 1 || unit === "s");
  return units
    .slice(largest, largest + 2)
    .map(([unit, n]) => `${String(Math.floor(n))}${unit}`)
    .join(" ");
}

/** How far the server's clock is ahead of this one. */
let skew = 0;

/** @param {ParentNode} root */
function showAges(root) {
  for (const element of root.querySelectorAll("[data-since]")) {
    element.textContent = age(Date.now() + skew - Date.parse(element.getAttribute("data-since") ?? ""));
  }
}

/**
 * Rewrites the times of a page that the server has just drawn.
 * @param {HTMLElement} main
 */
export function localize(main) {
  skew = Date.parse(main.dataset.now ?? "") - Date.now();
  showAges(main);
  for (const time of main.querySelectorAll("time")) time.textContent = localTime(time.dateTime);
  for (const title of main.querySelectorAll("[data-time]")) {
    title.textContent = `${localTime(title.getAttribute("data-time") ?? "")}: ${title.getAttribute("data-says") ?? ""}`;
  }
  for (const input of main.querySelectorAll("input")) {
    if (timeFields.includes(input.name) && /T\d\d:\d\d:\d\dZ$/.test(input.value)) input.value = localTime(input.value);
  }
}

const address = new URL(location.href);
if (addZones(address.searchParams)) location.replace(address);
document.addEventListener("formdata", (event) => addZones(event.formData));

const main = document.querySelector("main");
if (main) localize(main);
document.getElementById("zone")?.append(`Times in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`);
setInterval(() => {
  if (!document.querySelector('#live:not([data-state="live"])')) showAges(document);
}, 1000);
