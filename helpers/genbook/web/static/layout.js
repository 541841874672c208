// Fits the page to a narrow screen: equations, scrolling boxes, figures and the drawers.
const MIN_EQUATION_SCALE = 0.4;
const ENLARGEABLE_SCALE = 0.85;

// Shrink the typeset equation in `box` to `availableWidth`, and return the scale.
function fitEquation(box, availableWidth) {
  const equation = box.querySelector("mjx-container");
  equation.style.zoom = "";
  delete box.dataset.number;
  // An equation with a number fills its line, and MathJax records its least width.
  const number = equation.querySelector("mlabeledtr > mtd")?.textContent;
  if (number && parseFloat(getComputedStyle(equation).minWidth) > availableWidth - 4)
    box.dataset.number = number; // which moves it below the equation
  const { width } = equation.querySelector(number ? "mjx-itable" : "mjx-math").getBoundingClientRect();
  const scale = Math.max(MIN_EQUATION_SCALE, Math.min(1, (availableWidth - 4) / width));
  if (scale < 1) equation.style.zoom = scale;
  return scale;
}

const pageReady = (async () => {
  const SCROLLING = "div.math > mjx-container, pre, .pst-scrollable-table-container, .text_html, .book-topics";

  function fitBox(box) {
    if (!box.querySelector("mjx-container") || !box.checkVisibility()) return;
    // The width of a table's cell depends on its contents, and the table scrolls.
    if (box.tagName === "SPAN" && box.closest("table")) return;
    const line = box.tagName === "SPAN" ? box.closest("p, li, div") : box;
    setEnlargeable(box, fitEquation(box, line.clientWidth) < ENLARGEABLE_SCALE);
  }

  function setEnlargeable(element, isEnlargeable) {
    element.classList.toggle("is-enlargeable", isEnlargeable);
    isEnlargeable ? (element.tabIndex = 0) : element.removeAttribute("tabindex");
  }

  function markOverflow(box) {
    const hiddenWidth = box.scrollWidth - box.clientWidth;
    box.classList.toggle("scrolls-left", box.scrollLeft > 2);
    box.classList.toggle("scrolls-right", hiddenWidth - box.scrollLeft > 2);
  }

  function fitContents(root) {
    root.querySelectorAll(".math").forEach(fitBox);
    root.querySelectorAll(SCROLLING).forEach(markOverflow);
    for (const image of root.querySelectorAll(".bd-article img"))
      setEnlargeable(image, image.clientWidth < ENLARGEABLE_SCALE * getFullWidth(image));
  }

  // Figures are stored with 1.5 pixels for each pixel of the page.
  const getFullWidth = (image) => Math.min(image.naturalWidth / 1.5, 750);

  function enlarge(element) {
    const [dialog, button] = ["dialog", "button"].map((tag) => document.createElement(tag));
    const copy = element.cloneNode(true);
    setEnlargeable(copy, false);
    copy.removeAttribute("id");
    if (copy.tagName === "IMG") copy.style.cssText = `width: ${getFullWidth(element)}px`;
    else copy.querySelector("mjx-container").style.zoom = "";
    button.textContent = "Close";
    dialog.className = "book-enlargement";
    dialog.append(button, copy);
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }

  function enlargeTarget(event) {
    const element = event.target.closest(".is-enlargeable");
    if (!element) return;
    event.preventDefault(); // Sphinx links a figure to its file
    enlarge(element);
  }

  addEventListener("click", enlargeTarget);
  addEventListener("keydown", (event) => event.key === "Enter" && enlargeTarget(event));
  addEventListener("click", ({ target }) => {
    target.closest("a[href]")?.closest("dialog[id$=sidebar-modal]")?.close();
  });

  await new Promise((resolve) => addEventListener("load", resolve));
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  const main = document.querySelector("main");
  let fittedWidth = main.clientWidth;
  new ResizeObserver(() => {
    if (fittedWidth !== main.clientWidth) requestAnimationFrame(() => fitContents(main));
    fittedWidth = main.clientWidth;
  }).observe(main);
  main.addEventListener("toggle", ({ target }) => fitContents(target), true);
  main.addEventListener("scroll", ({ target }) => markOverflow(target), true);
  fitContents(main);
})();
