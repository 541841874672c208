// Prepares a page for the PDF, and returns the level, text and id of each heading.
// `printedFrames` has a list of labels for each slider. An empty one means the last frame.
async (printedFrames) => {
  await pageReady;
  for (const solution of document.querySelectorAll("details:not([class])")) solution.open = true;

  for (const [index, slider] of document.querySelectorAll(".book-slider").entries()) {
    const frames = new Map(JSON.parse(slider.querySelector("input").dataset.frames));
    const labels = printedFrames?.[index]?.length ? printedFrames[index] : [[...frames.keys()].at(-1)];
    for (const label of labels) {
      if (!frames.has(label)) throw new Error(`printed_frames names no frame: ${label}`);
      const copy = slider.cloneNode(true);
      copy.querySelector("img").src = frames.get(label);
      copy.querySelector("span").textContent = label;
      copy.style.breakInside = "avoid";
      slider.before(copy);
    }
    slider.remove();
  }

  // A link to another page would lead to a local path.
  for (const link of document.querySelectorAll("a[href]")) {
    if (link.protocol !== "file:") continue;
    if (link.hash && link.pathname === location.pathname) link.href = link.hash;
    else link.replaceWith(...link.childNodes);
  }
  const images = [...document.images];
  await Promise.allSettled(images.map((image) => ((image.loading = "eager"), image.decode())));

  const headings = document.querySelectorAll(".bd-article section > :is(h1, h2, h3)");
  return [...headings].map((heading) => {
    // Chromium records the position of an element only if something links to it.
    const { id } = heading.parentElement;
    heading.append(Object.assign(document.createElement("a"), { href: `#${id}` }));
    const copy = heading.cloneNode(true);
    copy.querySelector(".headerlink")?.remove();
    return [heading.tagName[1] - 1, copy.textContent, id];
  });
}
