// @ts-check
// Keeps each element that has an id and data-live current, by fetching the page again.

const REFRESH_MS = 5000;

/**
 * Whether replacing an element would take the focus, a selection or typed input from the visitor.
 * @param {Element} element
 * @returns {boolean}
 */
function inUse(element) {
  const selection = getSelection();
  const selected = selection !== null && !selection.isCollapsed && selection.containsNode(element, true);
  // A form that came back with an error holds the visitor's input as its defaults, so any value counts.
  const typed = [...element.querySelectorAll("input"), ...element.querySelectorAll("textarea")].some(
    (field) => field.type.startsWith("text") && field.value !== "",
  );
  return selected || typed || element.querySelector(":focus-visible, input:checked, details[open]") !== null;
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(6 * REFRESH_MS) });
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const element of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(element.id);
    if (!replacement || inUse(element) || replacement.isEqualNode(element)) continue;
    const { scrollLeft } = element;
    element.replaceWith(replacement);
    replacement.scrollLeft = scrollLeft;
  }
}

while (document.querySelector("[data-live]")) {
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
  if (document.hidden) continue;
  const current = await refresh().then(() => true, () => false);
  document.getElementById("stale")?.toggleAttribute("hidden", current);
}
