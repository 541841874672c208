// Offers each demo, or says why it cannot run. Nothing large loads until the reader asks.
(() => {
  const directory = new URL("demos/", document.currentScript.src);

  async function getUnavailableReason() {
    if (location.protocol === "file:")
      return "Browsers do not load the live demo from disk: run `genbook serve` to try it.";
    const response = await fetch(new URL("status.json", directory), { cache: "no-cache" });
    return response.ok ? (await response.json()).reason : "The site was built without it.";
  }

  async function startDemo(demo) {
    const button = demo.querySelector(".demo-start");
    button.disabled = true;
    try {
      const { DemoView } = await import(new URL("view.js", directory));
      const module = await import(new URL(`${demo.dataset.demo}.js`, directory));
      await module.start(new DemoView(demo));
      button.hidden = true;
    } catch (error) {
      demo.querySelector(".demo-status").textContent = `The demo did not load: ${error.message}`;
      button.disabled = false;
    }
  }

  addEventListener("DOMContentLoaded", async () => {
    for (const demo of document.querySelectorAll(".book-demo")) {
      const reason = await getUnavailableReason();
      const [note, button] = demo.querySelectorAll(".demo-reason, .demo-start");
      if (reason) {
        demo.querySelector(".demo-status").textContent = `This is a stored figure. ${reason}`;
      }
      note.classList.add("print-only");
      button.hidden = Boolean(reason);
      button.addEventListener("click", () => startDemo(demo));
    }
  });
})();
