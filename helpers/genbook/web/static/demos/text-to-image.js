// Chapter 11's sampling loop. Each step is a graph exported from the chapter's code.
import { Tokenizer } from "./runtime/tokenizers.min.mjs";
import { createElement, drawImage } from "./view.js";

function tokenizePrompt(model, prompt) {
  const tokenizer = (model.loadedTokenizer ??= new Tokenizer(model.tokenizer, {}));
  const { ids } = tokenizer.encode(prompt);
  const kept = [...ids.slice(0, Math.min(ids.length, model.length) - 1), ids.at(-1)];
  const decodeToken = (token) => tokenizer.decoder.decode([token.replace("</w>", "")]);
  const unknown = tokenizer.pre_tokenizer
    .pre_tokenize(tokenizer.normalizer.normalize(prompt))
    .filter((word) => !model.knownWords.includes(word));
  const warnings = [];
  if (unknown.length) {
    const words = [...new Set(unknown)].map(decodeToken).join(", ");
    warnings.push(`These words are not in the training captions: ${words}.`);
  }
  if (kept.length < ids.length)
    warnings.push(`The model reads only the first ${model.length - 2} tokens.`);
  const words = kept.slice(1, -1).map((id) => decodeToken(tokenizer.id_to_token(id)));
  return {
    tokens: Array.from({ length: model.length }, (_, index) => kept[index] ?? model.padToken),
    labels: ["(start)", ...words, "(end)"],
    warning: warnings.join(" "),
  };
}

function createMap(label, weights) {
  const [canvas, largest] = [createElement("canvas"), Math.max(...weights)];
  drawImage(canvas, weights.map((weight) => 1 - weight / largest), 1);
  const scale = createElement("small", {}, largest.toFixed(2));
  return createElement("li", {}, createElement("span", {}, label), canvas, scale);
}

export async function start(view) {
  const { controls } = view;
  const { knownWords } = await view.loadModel(controls.model.value);
  const words = knownWords.filter((word) => /\w/.test(word));
  view.select(".demo-words").textContent = `It knows: ${words.join(", ")}.`;
  controls.model.addEventListener("input", () => {
    // The distilled model has learned one guidance scale, for one number of steps.
    controls.guidance.disabled = controls.steps.disabled = controls.model.selectedIndex > 0;
  });

  view.activate(async (isOutdated) => {
    const model = await view.loadModel(controls.model.value);
    const startTime = performance.now();
    const { tokens, labels, warning } = tokenizePrompt(model, controls.prompt.value);
    view.select(".demo-warning").textContent = warning;
    const timesteps = model.timesteps[controls.steps.value] ?? Object.values(model.timesteps)[0];
    const guidance = [+controls.guidance.value];

    let { c, z_T: z } = await model.run("start", { tokens, seed: [+controls.seed.value] });
    let meanAttention;
    for (const [index, t] of timesteps.entries()) {
      if (isOutdated()) return;
      const s = timesteps[index + 1] ?? 0;
      const step = await model.run("step", { z_t: z, c, t: [t], s: [s], guidance });
      z = step.z_s;
      meanAttention = step.attention.map(
        (weight, i) => (meanAttention?.[i] ?? 0) + weight / timesteps.length,
      );
      drawImage(view.select(".demo-image"), (await model.run("decode", { z })).image, 3);
    }

    const area = meanAttention.length / model.length;
    const maps = labels.map((label, index) =>
      createMap(label, meanAttention.slice(index * area, (index + 1) * area)),
    );
    view.select(".demo-maps").replaceChildren(...maps);
    const seconds = ((performance.now() - startTime) / 1000).toFixed(2);
    view.select(".demo-status").textContent = `${timesteps.length} steps in ${seconds} s.`;
  });
}
