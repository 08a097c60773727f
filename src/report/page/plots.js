// Builds the figures from the page's data. A run's text enters only as `textContent`.

const data = JSON.parse(document.getElementById("data").textContent);
const redraws = [];
// By the name of their coordinate: all sliders of one move together.
const sliders = new Map();
const CURVE_COLOURS = 7;
const TRUTH = { colour: "text", dashes: [5, 5], width: 1.3 };

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function remark(parent, textContent) {
  if (textContent) element(parent, "p", { className: "remark", textContent });
}

function checkbox(parent, text, oninput) {
  const label = element(parent, "label");
  const input = element(label, "input", { type: "checkbox", oninput });
  label.append(text);
  return input;
}

// A function that draws `parent` now if it is on the screen, and else soon: a page may hold many figures.
function whenSeen(parent, draw) {
  let timer;
  const redraw = () => {
    const { top, bottom } = parent.getBoundingClientRect();
    clearTimeout(timer);
    if (bottom >= 0 && top <= innerHeight) draw();
    else timer = setTimeout(draw, 300);
  };
  redraws.push({ draw, redraw });
  return redraw;
}

// A canvas with a caption, and a line that tells the values under the pointer.
function panel(parent) {
  const figure = element(parent, "figure");
  const caption = element(figure, "figcaption");
  const canvas = element(figure, "canvas", { role: "img" });
  const output = element(figure, "output");
  let read;
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    const { left, top, w, h, x, y } = canvas.frame;
    const [across, up] = [(offsetX - left) / w, 1 - (offsetY - top) / h];
    const isInside = Math.min(across, up) >= 0 && Math.max(across, up) <= 1;
    output.textContent = isInside ? read(along(x, across), along(y, up)) : "";
  };
  canvas.onpointerleave = () => (output.textContent = "");
  const show = (keys, reader) => {
    caption.replaceChildren();
    for (const { name, note, colour, dashes } of keys) {
      const key = element(caption, "span", { textContent: name + (note ?? "") });
      if (colour) key.className = dashes ? "key dashed" : "key";
      if (colour) key.style.setProperty("--key", `var(--${colour})`);
    }
    canvas.ariaLabel = keys.map((key) => key.name).join(", ");
    output.textContent = "";
    read = reader;
  };
  return {
    heat: (cut, axes, polar, outline, range, stops) => {
      const note = cut.note + (range.peak ? `, with spikes to ${format(range.peak, 2)}` : "");
      show([{ ...cut, note }], heatMap(canvas, axes, polar, cut, outline, range, stops));
    },
    lines: (x, y, series) => show(series.filter((it) => it.name), lineChart(canvas, x, y, series)),
  };
}

// A layer along the axes `shown`, at its own knots nearest to the places `at` of the others.
function cut(layer, axes, shown, at) {
  const { knots, values, dots, title: name } = layer;
  const held = [...knots.keys()].filter((axis) => !shown.includes(axis));
  const index = (axis, place = at[axis]) => nearest(knots[axis], place);
  const moved = held.filter((axis) => knots[axis][index(axis)] !== at[axis]);
  const note = moved.map((axis) => `, ${named(axes[axis], knots[axis][index(axis)])}`).join("");
  if (dots) {
    const kept = [...values.keys()].filter((i) => held.every((axis) => index(axis, dots[axis][i]) === index(axis)));
    const pick = (column) => kept.map((i) => column[i]);
    return { name, note, scattered: true, places: shown.map((axis) => pick(dots[axis])), values: pick(values) };
  }
  const stride = (axis) => knots.slice(0, axis).reduce((product, own) => product * own.length, 1);
  const first = held.reduce((sum, axis) => sum + index(axis) * stride(axis), 0);
  const count = shown.reduce((product, axis) => product * knots[axis].length, 1);
  // The axes shown are neighbours, so their values are evenly spaced.
  const step = stride(shown[0]);
  const picked = new Float64Array(count).map((_, i) => values[first + i * step]);
  return { name, note, places: shown.map((axis) => knots[axis]), values: picked };
}

function slider(parent, axis, knots, move) {
  const label = element(parent, "label", { className: "slider" });
  const text = element(label, "span");
  const input = element(label, "input", { type: "range", max: knots.length - 1, name: axis.name });
  const set = (place) => {
    input.value = nearest(knots, place);
    input.ariaValueText = text.textContent = named(axis, knots[input.value]);
    move(knots[input.value]);
  };
  if (!sliders.has(axis.name)) sliders.set(axis.name, []);
  sliders.get(axis.name).push(set);
  input.oninput = () => {
    const place = knots[input.value];
    sliders.get(axis.name).forEach((set) => set(place));
  };
  set(axis.start);
}

// Heat maps over two of a figure's axes or curves along one, with a slider for each of the others.
function view(parent, { name, axes, polar, layers, outline }, shown) {
  const box = element(parent, "div", { className: "view" });
  const controls = element(box, "div", { className: "controls" });
  const row = element(box, "div", { className: "panels" });
  const [model, truth, error] = layers;
  const groups = truth ? [[model, truth], [error]] : [[model]];
  const panels = (shown.length === 2 ? layers : groups).map(() => panel(row));
  const [x, y] = shown.map((axis) => axes[axis]);
  const sides = y ? plane([x, y], polar).axes : [];
  const [long, short] = sides.filter((side) => side.kind === "space").map((side) => side.hi - side.lo);
  if (long > 2.5 * short) row.classList.add("wide");
  const range = (group, of) => {
    const lists = group.map((layer) => of(layer).values);
    return y && group[0].signed ? withoutSpikes(spanning(lists, true), lists[0]) : spanning(lists, false, y ? 0 : 0.05);
  };
  const ranges = groups.map((group) => range(group, (layer) => layer));
  const at = [];
  let fit, redraw;
  axes.forEach((axis, index) => {
    if (shown.includes(index)) return;
    slider(controls, axis, model.knots[index], (place) => {
      at[index] = place;
      redraw?.();
    });
  });
  if (axes.length > shown.length) fit = checkbox(controls, "fit the scale to this slice", () => redraw());
  redraw = whenSeen(box, () => {
    const cuts = new Map(layers.map((layer) => [layer, cut(layer, axes, shown, at)]));
    groups.forEach((group, index) => {
      const scale = fit?.checked ? range(group, (layer) => cuts.get(layer)) : ranges[index];
      if (!y) {
        const style = (layer) => (layer === truth ? TRUTH : { colour: layer.signed ? "curve1" : "curve0" });
        const series = group.map((layer) => ({ ...cuts.get(layer), ...style(layer) }));
        return panels[index].lines(x, { ...scale, name: group[0].signed ? "" : name }, series);
      }
      for (const layer of group) {
        const stops = data.colours[layer.signed ? "diverging" : "sequential"];
        const shape = outline && cut(outline, axes, shown, at);
        panels[layers.indexOf(layer)].heat(cuts.get(layer), [x, y], polar, shape, scale, stops);
      }
    });
  });
}

function figure(section, described) {
  const { name, remarks, axes, free, layers, outline } = described;
  const article = element(section, "article", { className: layers?.length > 1 ? "figure compared" : "figure" });
  const heading = element(article, "h3", { textContent: `${name} ` });
  element(heading, "span", { className: "remark", textContent: remarks.join(" · ") });
  if (!layers) return;
  for (const layer of layers) {
    layer.values = unpack(layer.values);
    layer.dots = layer.dots?.map(unpack);
  }
  if (outline) outline.values = outline.runs.flatMap((length, index) => Array(length).fill(index % 2));
  view(article, described, [0, 1].slice(0, free));
  // A plane that is not all space is also read as curves: along space if it has any, or else along time.
  if (free === 2 && axes.slice(0, 2).some((axis) => axis.kind !== "space")) {
    view(article, described, [axes[1].kind === "space" ? 1 : 0]);
  }
}

// Curves with their bands and readings, in one chart or two.
function fitted(section, { name, charts }) {
  const article = element(section, "article", { className: "figure compared" });
  element(article, "h3", { textContent: name });
  const row = element(article, "div", { className: "panels" });
  const panels = charts.map(() => panel(row));
  for (const line of charts.flatMap((chart) => chart.series)) {
    line.values = line.values.map((value) => value ?? NaN);
    line.band = line.errors && [-2, 2].map((by) => line.values.map((value, i) => value + by * line.errors[i]));
  }
  whenSeen(article, () =>
    charts.forEach(({ x, y, series }, index) => {
      const across = spanning(series.map((it) => it.places[0]), false, 0.02);
      const up = spanning(series.flatMap((it) => it.band ?? [it.values]), false, 0.05);
      panels[index].lines({ ...across, name: x }, { ...up, name: y }, series);
    }),
  );
}

function training(section, { steps, losses, error, remark: rest }) {
  if (!steps.length) return remark(section, "The history is empty.");
  const logarithms = (values) => values.map((value) => (value > 0 ? Math.log10(value) : NaN));
  const curve = ({ name, values }, index) => ({
    name,
    values: logarithms(values),
    colour: index ? `curve${(index - 1) % CURVE_COLOURS}` : "text",
    dashes: index > CURVE_COLOURS ? [4, 3] : null,
    width: index ? 1.3 : 2,
  });
  const charts = [["loss", losses.map(curve)]];
  if (error.some((value) => value > 0)) {
    charts.push(["relative L2 error", [curve({ name: "error", values: error }, 2)]]);
  }
  const log = checkbox(element(section, "div", { className: "controls" }), "logarithmic steps", () => redraw());
  const row = element(section, "div", { className: "panels" });
  const panels = charts.map(() => panel(row));
  const redraw = whenSeen(section, () => {
    const places = log.checked ? logarithms(steps) : steps;
    const x = { ...spanning([places]), name: "step", whole: true, log: log.checked };
    charts.forEach(([name, curves], index) => {
      const y = { ...spanning(curves.map((it) => it.values), false, 0.04), name, log: true };
      const placed = ({ values }) => values.map((value, i) => (Number.isFinite(places[i]) ? value : NaN));
      panels[index].lines(x, y, curves.map((it) => ({ ...it, places: [places], values: placed(it) })));
    });
  });
  remark(section, rest);
}

for (const id of ["solution", "residuals"]) {
  const section = document.getElementById(id);
  const figures = element(section, "div", { className: "figures" });
  data[id].figures.forEach((described) => figure(figures, described));
  remark(section, data[id].figures.length ? data[id].remark : "The spec has no `equation`.");
}
data.fit.forEach((described) => fitted(document.getElementById("fit"), described));
training(document.getElementById("training"), data.history);

redraws.forEach(({ draw }) => draw());
let drawnWidth = document.body.clientWidth;
const redrawAll = () => redraws.forEach(({ redraw }) => redraw());
new ResizeObserver(() => {
  if (drawnWidth !== (drawnWidth = document.body.clientWidth)) requestAnimationFrame(redrawAll);
}).observe(document.body);
matchMedia("(prefers-color-scheme: dark)").onchange = redrawAll;
