// What every demo shares: its models, its controls, and drawing on a canvas.

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// `values` are (channels, side, side), from 0 to 1. One channel is drawn dark on white.
export function drawImage(canvas, values, channelCount) {
  const area = values.length / channelCount;
  canvas.width = canvas.height = Math.sqrt(area);
  const pixels = new ImageData(canvas.width, canvas.height);
  pixels.data.fill(255);
  for (let index = 0; index < area; index++)
    for (let channel = 0; channel < 3; channel++) {
      const value = channelCount === 1 ? 1 - values[index] : values[channel * area + index];
      pixels.data[4 * index + channel] = 255 * value;
    }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
}

export class DemoView {
  #models = new Map();
  #worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  #workerFailure = new Promise((_, reject) => {
    this.#worker.onerror = () => reject(new Error("its worker could not start."));
  });

  constructor(root) {
    this.root = root;
    this.form = root.querySelector("form");
    this.controls = this.form.elements;
  }

  select(selector) {
    return this.root.querySelector(selector);
  }

  #request(message, onProgress) {
    const { port1, port2 } = new MessageChannel();
    this.#worker.postMessage(message, [port2]);
    const response = new Promise((resolve, reject) => {
      port1.onmessage = ({ data: { progress, result, error } }) => {
        if (progress) return onProgress(progress);
        port1.close();
        error ? reject(new Error(error)) : resolve(result);
      };
    });
    return Promise.race([response, this.#workerFailure]);
  }

  // The model's constants, and `run(graph, inputs)`.
  async loadModel(model) {
    if (!this.#models.has(model)) {
      const [bar, status] = [this.select("progress"), this.select(".demo-status")];
      bar.hidden = false;
      status.textContent = "Loading…";
      const constants = await this.#request({ action: "load", model }, ({ value, max }) => {
        Object.assign(bar, { max, value });
        status.textContent = `Loading ${Math.round(max / 1e6)} MB…`;
      }).finally(() => (bar.hidden = true));
      status.textContent = "";
      const run = (graph, inputs) => this.#request({ action: "run", model, graph, inputs });
      this.#models.set(model, { ...constants, run });
    }
    return this.#models.get(model);
  }

  // Show the controls, and call `render(isOutdated)` after every change, one call at a time.
  activate(render) {
    let [isRunning, isPending] = [false, false];
    this.update = async () => {
      for (const slider of this.form.querySelectorAll("[type=range]"))
        slider.nextElementSibling.textContent = slider.disabled ? "" : slider.value;
      isPending = true;
      if (isRunning) return;
      isRunning = true;
      this.root.ariaBusy = "true";
      while (isPending) {
        isPending = false;
        await render(() => isPending).catch((error) => {
          this.select(".demo-status").textContent = `The demo failed: ${error.message}`;
        });
      }
      isRunning = false;
      this.root.ariaBusy = "false";
    };
    this.form.addEventListener("input", this.update);
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.update();
    });
    this.root.classList.add("is-live");
    this.form.hidden = false;
    this.controls[0].focus({ preventScroll: true });
    this.update();
  }
}
