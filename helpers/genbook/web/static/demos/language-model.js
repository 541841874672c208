// Chapter 7's Transformer: the distribution of the next character, and one head's attention.
import { createElement } from "./view.js";

const BAR_COUNT = 8;
const VISIBLE_NAMES = { " ": "␣", "\n": "↵" };

export async function start(view) {
  const { controls } = view;
  const model = await view.loadModel("language-model");
  let probabilities = [];

  function appendCharacter(character) {
    controls.text.value += character;
    view.update();
  }

  // The buttons stay, so that the keyboard's focus survives an update.
  const bars = Array.from({ length: BAR_COUNT }, () => {
    const bar = createElement("button", { type: "button" });
    bar.addEventListener("click", () => appendCharacter(bar.value));
    return bar;
  });
  view.select(".demo-bars").append(...bars);
  controls.sample.addEventListener("click", () => {
    let remaining = Math.random();
    const index = probabilities.findIndex((p) => (remaining -= p) < 0);
    appendCharacter(model.alphabet[index] ?? bars[0].value);
  });

  function drawBars() {
    const order = [...probabilities.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
    for (const [rank, bar] of bars.entries()) {
      const [character, p] = [model.alphabet[order[rank]], probabilities[order[rank]]];
      bar.value = character;
      bar.textContent = `${VISIBLE_NAMES[character] ?? character}  ${(100 * p).toFixed(1)}%`;
      bar.style.setProperty("--fraction", p);
      bar.disabled = p === 0;
    }
  }

  function drawAttention(characters, attention) {
    const row = +controls.block.value * (+controls.head.max + 1) + +controls.head.value;
    const weights = attention.slice(row * model.length, (row + 1) * model.length);
    const largest = Math.max(...weights);
    const spans = characters.map((character, index) => {
      const span = createElement("span", { title: weights[index].toFixed(3) }, character);
      span.style.setProperty("--fraction", weights[index] / largest);
      return span;
    });
    view.select(".demo-attention").replaceChildren(...spans);
  }

  view.activate(async () => {
    const typed = [...controls.text.value];
    const unknown = [...new Set(typed.filter((c) => !model.alphabet.includes(c)))];
    const known = typed.filter((character) => !unknown.includes(character));
    const characters = known.length ? known.slice(-model.length) : ["\n"];
    view.select(".demo-warning").textContent = [
      unknown.length ? `The model's alphabet lacks these, so it skips them: ${unknown.join(" ")}` : "",
      known.length > model.length ? `The demo reads the last ${model.length} characters.` : "",
    ].join(" ").trim();

    const tokens = Array(model.length).fill(0);
    characters.forEach((character, index) => (tokens[index] = model.alphabet.indexOf(character)));
    const { logits, attention } = await model.run("read", { tokens, position: [characters.length - 1] });
    ({ probabilities } = await model.run("reshape", {
      logits,
      temperature_index: [model.temperatures.indexOf(+controls.temperature.value)],
      top_p: [+controls.topP.value],
    }));
    drawBars();
    drawAttention(characters, attention);
  });
}
