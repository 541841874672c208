// Chapter 8's decoder, at a point that the reader drags through a plane of the latent space.
import { createElement, drawImage } from "./view.js";

const LIMIT = 3;
const COLOURS = [
  ...["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"],
  ...["#D55E00", "#999999", "#332288", "#999933", "#882255"],
];

export async function start(view) {
  const { controls } = view;
  const model = await view.loadModel("vae");
  const z = model.means[0].map(() => 0);
  const plane = view.select(".demo-plane");
  const axes = [
    [controls.xAxis, controls.x],
    [controls.yAxis, controls.y],
  ];

  function copyToSliders() {
    for (const [menu, slider] of axes) slider.value = z[menu.value];
  }

  for (const [index, [menu, slider]] of axes.entries()) {
    menu.append(...model.activeDimensions.map((k) => new Option(`z${k + 1}`, k)));
    menu.selectedIndex = index;
    menu.addEventListener("input", copyToSliders);
    slider.addEventListener("input", () => {
      z[menu.value] = +slider.value;
      copyToSliders();
    });
  }
  controls.origin.addEventListener("click", () => {
    z.fill(0);
    copyToSliders();
    view.update();
  });
  for (const [index, name] of model.classes.entries()) {
    const dot = createElement("span", { style: `color: ${COLOURS[index]}` }, "● ");
    view.select(".demo-legend").append(createElement("span", {}, dot, name), " ");
  }

  function moveToPointer({ offsetX, offsetY }) {
    controls.x.value = LIMIT * ((2 * offsetX) / plane.clientWidth - 1);
    controls.y.value = LIMIT * (1 - (2 * offsetY) / plane.clientHeight);
    for (const [menu, slider] of axes) z[menu.value] = +slider.value;
    copyToSliders();
    view.update();
  }
  plane.addEventListener("pointerdown", (event) => {
    plane.setPointerCapture(event.pointerId);
    moveToPointer(event);
  });
  plane.addEventListener("pointermove", (event) => {
    if (plane.hasPointerCapture(event.pointerId)) moveToPointer(event);
  });

  function drawPlane() {
    const context = plane.getContext("2d");
    const scale = plane.width / (2 * LIMIT);
    const traceCircle = (point, radius) => {
      const [x, y] = axes.map(([menu]) => point[menu.value]);
      context.beginPath();
      context.arc(scale * (LIMIT + x), scale * (LIMIT - y), radius, 0, 2 * Math.PI);
    };
    context.reset();
    for (const [index, mean] of model.means.entries()) {
      context.fillStyle = COLOURS[model.labels[index]];
      traceCircle(mean, 4);
      context.fill();
    }
    context.lineWidth = 5;
    traceCircle(z, 16);
    context.stroke();
  }

  view.activate(async () => {
    drawPlane();
    drawImage(view.select(".demo-image"), (await model.run("decode", { z })).image, 1);
  });
}
