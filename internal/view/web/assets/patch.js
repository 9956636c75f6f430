// Makes one tree of elements look like another, and keeps every node that both
// have, so that focus and whatever was opened stay as they are.

/**
 * @param {Node} old
 * @param {Node} next
 * @param {(node: Node) => boolean} inUse says which rows stay although `next` lacks them
 */
export function patch(old, next, inUse) {
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old instanceof HTMLFormElement || old.isEqualNode(next)) return;
  patchAttributes(old, next);

  const spare = [...old.childNodes];
  const pairs = [...next.childNodes].map((child) => {
    const i = spare.findIndex((node) => identity(node) === identity(child));
    return { child, kept: i < 0 ? undefined : spare.splice(i, 1)[0] };
  });
  for (const node of spare) {
    if (node instanceof Element && inUse(node)) node.setAttribute("data-left", "");
    else node.remove();
  }
  let place = old.firstChild;
  for (const { child, kept } of pairs) {
    if (kept) patch(kept, child, inUse);
    // An element that moves loses its focus, so the others move around it.
    if (kept && (kept === place || (kept instanceof Element && isDue(kept, place)))) place = kept.nextSibling;
    else old.insertBefore(kept ?? child, place);
  }
}

/**
 * Reports whether an element can stay where it is.
 * @param {Element} element
 * @param {ChildNode | null} place the first node that has not been dealt with
 */
function isDue(element, place) {
  while (place instanceof Text || (place instanceof Element && place.hasAttribute("data-left"))) place = place.nextSibling;
  return element === place || element.contains(document.activeElement);
}

/**
 * @param {Element} old
 * @param {Element} next
 */
function patchAttributes(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}
