// Loads and runs the exported graphs, off the main thread. It knows no particular model.
import * as ort from "./runtime/ort.wasm.bundle.min.mjs";

const WASM_PATH = "runtime/ort-wasm-simd-threaded.wasm";
const sessions = new Map();
ort.env.wasm.numThreads = 1; // more would need cross-origin isolation

async function fetchFile(path, onChunk = () => {}) {
  const response = await fetch(new URL(path, import.meta.url), { cache: "no-cache" });
  if (!response.ok) throw new Error(`${path} has the status ${response.status}.`);
  const counter = new TransformStream({
    transform(chunk, controller) {
      onChunk(chunk.length);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter));
}

async function load({ model }, reportProgress) {
  const { sizes } = await (await fetchFile("status.json")).json();
  const graphs = Object.keys(sizes).filter((path) => path.startsWith(`${model}/`));
  const paths = ort.env.wasm.wasmBinary ? graphs : [...graphs, WASM_PATH];
  const progress = { value: 0, max: paths.reduce((sum, path) => sum + sizes[path], 0) };
  const countBytes = (length) => reportProgress({ ...progress, value: (progress.value += length) });
  const files = await Promise.all(
    paths.map(async (path) => (await fetchFile(path, countBytes)).arrayBuffer()),
  );
  ort.env.wasm.wasmBinary ??= files.at(-1);
  for (const [index, path] of graphs.entries())
    sessions.set(path, await ort.InferenceSession.create(files[index]));
  return (await fetchFile(`${model}/constants.json`)).json();
}

// Inputs and outputs are flat arrays. The graph supplies each input's type and shape.
async function run({ model, graph, inputs }) {
  const session = sessions.get(`${model}/${graph}.onnx`);
  const feeds = session.inputMetadata.map(({ name, type, shape }) => [
    name,
    new ort.Tensor(type, Array.from(inputs[name]), shape),
  ]);
  const outputs = await session.run(Object.fromEntries(feeds));
  return Object.fromEntries(Object.entries(outputs).map(([name, { data }]) => [name, data]));
}

onmessage = async ({ data: request, ports: [port] }) => {
  try {
    const reportProgress = (progress) => port.postMessage({ progress });
    port.postMessage({ result: await { load, run }[request.action](request, reportProgress) });
  } catch (error) {
    port.postMessage({ error: String(error.message ?? error) });
  }
};
