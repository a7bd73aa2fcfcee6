// @ts-check
// Turns a click on a page into the form's millimetres, and shows where the seal will go.

const form = document.querySelector("form#seal");

/**
 * @param {string} name
 * @returns {HTMLInputElement}
 */
function field(name) {
  return /** @type {HTMLInputElement} */ (form?.querySelector(`[name="${name}"]`));
}

/** @returns {HTMLInputElement} */
function pointMode() {
  return /** @type {HTMLInputElement} */ (form?.querySelector('[name="mode"][value="point"]'));
}

/** @type {NodeListOf<HTMLElement>} */
const sheets = document.querySelectorAll(".sheet");

/** @returns {void} */
function showMarks() {
  const [page, x, y, width] = ["page", "x", "y", "width"].map((name) => field(name).valueAsNumber);
  for (const sheet of sheets) {
    sheet.querySelector(".mark")?.remove();
    const chosen = field("all_pages").checked || Number(sheet.dataset.page) === page;
    if (!pointMode().checked || !chosen || Number.isNaN(x + y + width)) continue;
    const mark = sheet.appendChild(document.createElement("div"));
    mark.className = "mark";
    mark.style.left = `${(100 * x) / Number(sheet.dataset.width)}%`;
    mark.style.top = `${(100 * y) / Number(sheet.dataset.height)}%`;
    mark.style.width = `${(100 * width) / Number(sheet.dataset.width)}%`;
  }
}

/**
 * The centre nearest to a click at which the seal is still whole on the page.
 * @param {number} fraction of the page's length
 * @param {number} length in millimetres
 * @returns {string}
 */
function centre(fraction, length) {
  const margin = (field("width").valueAsNumber || 0) / 2 + 0.1;
  return Math.max(margin, Math.min(fraction * length, length - margin)).toFixed(1);
}

if (form) {
  for (const sheet of sheets) {
    sheet.addEventListener("click", (click) => {
      const box = sheet.getBoundingClientRect();
      pointMode().checked = true;
      field("page").value = sheet.dataset.page ?? "";
      field("x").value = centre((click.clientX - box.left) / box.width, Number(sheet.dataset.width));
      field("y").value = centre((click.clientY - box.top) / box.height, Number(sheet.dataset.height));
      showMarks();
    });
  }
  form.addEventListener("input", showMarks);
  showMarks();
}
