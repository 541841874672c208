// Following links: where the page lands, equation previews, and a notebook's download.
(() => {
  const listLinks = () => [...document.querySelectorAll(".bd-article a[href]")];

  function openFolds(element) {
    for (let fold = element; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  }

  // Typesetting moves the text after the browser has scrolled, so the page scrolls again.
  function scrollToDestination() {
    const target = document.querySelector(":target");
    const term = new URLSearchParams(location.search).get("term");
    const scope = target?.closest("dl") ?? target;
    const [firstMark] = term && scope ? markMatches(scope, makeQueryPattern(term)) : [];
    if (firstMark ?? target) openFolds(firstMark ?? target);
    if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
      const link = listLinks()[history.state?.linkIndex];
      if (!link) return;
      openFolds(link);
      scrollBy({ top: link.getBoundingClientRect().top - history.state.top, behavior: "instant" });
      return;
    }
    target?.scrollIntoView({ behavior: "instant" });
    if (firstMark?.getBoundingClientRect().bottom > 0.9 * innerHeight)
      firstMark.scrollIntoView({ behavior: "instant", block: "center" });
  }

  function recordDeparture({ target }) {
    const link = target.closest(".bd-article a[href]");
    if (!link) return;
    const { top } = link.getBoundingClientRect();
    history.replaceState({ linkIndex: listLinks().indexOf(link), top }, "");
  }

  function addEquationPreviews() {
    const equations = JSON.parse(document.getElementById("equations")?.textContent ?? "{}");
    const preview = document.createElement("div");
    Object.assign(preview, { id: "equation-preview", role: "tooltip", hidden: true });
    document.body.append(preview);
    let activeLink;

    async function showPreview(link) {
      activeLink = link;
      const equation = await MathJax.tex2chtmlPromise(equations[link.hash.slice(1)]);
      MathJax.startup.document.reset().updateDocument(); // adds the styles of new glyphs
      if (activeLink !== link) return;
      preview.replaceChildren(equation);
      preview.hidden = false;
      fitEquation(preview, preview.clientWidth - 24);
      const box = link.getBoundingClientRect();
      const { offsetWidth: width, offsetHeight: height } = preview;
      const left = Math.min(box.left - width / 2, document.body.clientWidth - width - 8);
      preview.style.left = `${Math.max(8, left)}px`;
      preview.style.top = `${box.top > height + 70 ? box.top - height - 6 : box.bottom + 6}px`;
    }

    function hidePreview() {
      activeLink = null;
      preview.hidden = true;
    }

    for (const link of document.querySelectorAll(".equation-link")) {
      link.setAttribute("aria-describedby", preview.id);
      for (const type of ["mouseenter", "focus"]) link.addEventListener(type, () => showPreview(link));
      for (const type of ["mouseleave", "blur", "click"]) link.addEventListener(type, hidePreview);
    }
    addEventListener("keydown", ({ key }) => key === "Escape" && hidePreview());
  }

  // A lone notebook has no neighbours, so its relative links become links to this site.
  async function downloadNotebook(event) {
    const source = event.currentTarget;
    if (location.protocol === "file:" || !source.pathname.endsWith(".ipynb")) return;
    event.preventDefault();
    const notebook = await (await fetch(source.href)).json();
    for (const cell of notebook.cells.filter((cell) => cell.cell_type === "markdown"))
      cell.source = cell.source.map((line) =>
        line.replace(/(?<=\]\()([\w./-]+)\.(ipynb|md)(?=[#)])/g, (_, path) => new URL(`${path}.html`, location)),
      );
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([JSON.stringify(notebook, null, 1)]));
    link.download = source.pathname.split("/").at(-1);
    link.click();
  }

  addEventListener("click", recordDeparture);
  addEventListener("hashchange", () => {
    const target = document.querySelector(":target");
    if (!target?.closest("details:not([open])")) return;
    openFolds(target);
    target.scrollIntoView();
  });
  addEventListener("DOMContentLoaded", () => {
    document.querySelector(".btn-download-source-button")?.addEventListener("click", downloadNotebook);
  });
  pageReady.then(() => {
    addEquationPreviews();
    scrollToDestination();
    document.documentElement.dataset.ready = "";
  });
})();
