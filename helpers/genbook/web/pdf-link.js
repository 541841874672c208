// Links to the PDF from the downloads menu and the front page. `link_pdf` installs this.
(() => {
  const href = new URL("../book.pdf", document.currentScript.src);
  const createLink = (className, textContent) =>
    Object.assign(document.createElement("a"), { href, className, textContent });

  addEventListener("DOMContentLoaded", () => {
    const item = document.createElement("li");
    item.append(createLink("btn btn-sm dropdown-item book-pdf-link", "The whole book (PDF)"));
    document.querySelector(".dropdown-download-buttons ul")?.append(item);
    const paragraph = document.createElement("p");
    paragraph.append(createLink("book-pdf-link", "Download the whole book as a PDF."));
    if (document.querySelector("link[rel=next]") && !document.querySelector("link[rel=prev]"))
      document.querySelector(".bd-article p")?.after(paragraph);
  });
})();
