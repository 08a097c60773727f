// Builds the figures from the page's data.

const data = JSON.parse(document.getElementById("data").textContent);
const patchSides = data.patches?.map((sides) => sides.map(unpack));
const CURVE_COLOURS = 7;
const TRUTH = { colour: "text", dashes: [5, 5], width: 1.3 };
// The sign matters where the values reach this share of their size on each side of zero.
const BOTH_SIGNS = 0.1;

// The range of some layers' values, and the colours for it.
function scaleOf(lists, signed, isMap) {
  if (!isMap) return spanning(lists, false, 0.05);
  if (signed) return { ...withoutSpikes(spanning(lists, true), lists[0]), stops: data.colours.diverging };
  const range = spanning(lists);
  const hasBoth = Math.min(-range.lo, range.hi) > BOTH_SIGNS * Math.max(-range.lo, range.hi);
  if (hasBoth) return { ...spanning(lists, true), stops: data.colours.diverging };
  return { ...range, stops: data.colours.sequential };
}

// Adds a checkbox for each overlay that a view can have, and returns a function that gives those that are ticked.
function overlayChoices(controls, { axes, layers, components, estimate }, shown, sides, redraw) {
  const choices = [];
  const offer = (name, make, checked) => choices.push([checkbox(controls, name, redraw, checked), make]);
  if (components && sides.length && sides.every((side) => side.kind === "space")) {
    const inPlane = (at) => shown.map((axis) => cut(components[axes[axis].component], axes, shown, at));
    const size = Math.max(...sides.map((side) => side.hi - side.lo));
    offer("arrows", (at, most) => arrows(inPlane(at), most(layers[0])), true);
    offer("deformed outline", (at, most) => deformed(inPlane(at), most(layers[0]), size));
  }
  if (patchSides && !layers[0].signed) offer("patches", (at) => patchOutlines(patchSides, axes, shown, at));
  if (estimate) offer("estimated error", (at, most) => errorMarks(cut(estimate, axes, shown, at), most(estimate)));
  return (...rest) => choices.filter(([box]) => box.checked).map(([, make]) => make(...rest));
}

// Heat maps over two of a figure's axes or curves along one, with a slider for each of the others.
function view(parent, described, shown) {
  const { name, axes, layers, outline, estimate } = described;
  const box = element(parent, "div", { className: "view" });
  const controls = element(box, "div", { className: "controls" });
  const row = element(box, "div", { className: "panels" });
  const [model, truth, error] = layers;
  const groups = truth ? [[model, truth], [error]] : [[model]];
  const panels = (shown.length === 2 ? layers : groups).map(() => panel(row));
  const [x, y] = shown.map((axis) => axes[axis]);
  const polar = shown[1] === 1 ? described.polar : null;
  const sides = y ? plane([x, y], polar).axes : [];
  const [long, short] = sides.filter((side) => side.kind === "space").map((side) => side.hi - side.lo);
  if (long > 2.5 * short) row.classList.add("wide");
  const scale = (group, of) => scaleOf(group.map((layer) => of(layer).values), group[0].signed, y);
  const scales = groups.map((group) => scale(group, (layer) => layer));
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
  const chosen = overlayChoices(controls, described, shown, sides, () => redraw());
  redraw = whenSeen(box, () => {
    const sliced = (layer) => layer && cut(layer, axes, shown, at);
    const cuts = new Map(layers.map((layer) => [layer, sliced(layer)]));
    const overlays = chosen(at, (layer) => largest((fit?.checked ? sliced(layer) : layer).values));
    const own = Object.assign(cuts.get(model), { estimate: sliced(estimate) });
    own.note += overlays.map((overlay) => overlay.note).join("");
    const title = [name, ...at.flatMap((place, index) => named(axes[index], place))].join(", ");
    groups.forEach((group, index) => {
      const range = fit?.checked ? scale(group, (layer) => cuts.get(layer)) : scales[index];
      if (!y) {
        const style = (layer) => (layer === truth ? TRUTH : { colour: layer.signed ? "curve1" : "curve0" });
        const series = group.map((layer) => ({ ...cuts.get(layer), ...style(layer) }));
        const up = { ...range, name: group[0].signed ? "" : name };
        return panels[index](title, series, (pen) => lineChart(pen, x, up, series, index ? [] : overlays));
      }
      for (const layer of group) {
        const cut = cuts.get(layer);
        const note = cut.note + (range.peak ? `, with spikes to ${format(range.peak, 2)}` : "");
        const map = { coordinates: [x, y], polar, cut, outline: sliced(outline), range, stops: range.stops };
        const draw = (pen) => heatMap(pen, { ...map, overlays: layer === model ? overlays : [] });
        panels[layers.indexOf(layer)](title, [{ ...cut, note }], draw);
      }
    });
  });
  return { box, redraw };
}

// A body is sliced along any two of its axes.
function slices(article, described) {
  const space = [...described.axes.keys()].filter((axis) => described.axes[axis].kind === "space");
  const planes = space.flatMap((a) => space.filter((b) => a < b).map((b) => [a, b]));
  const label = element(element(article, "div", { className: "controls" }), "label", { textContent: "plane" });
  const select = control(label, "select");
  for (const pair of planes) element(select, "option", { textContent: pair.map((i) => described.axes[i].name).join(", ") });
  let current = view(article, described, planes[0]);
  select.oninput = () => {
    current.box.remove();
    current = view(article, described, planes[select.selectedIndex]);
    current.redraw();
  };
}

function figure(section, described) {
  const { name, remarks, axes, free, layers } = described;
  const article = element(section, "article", { className: layers?.length > 1 ? "figure compared" : "figure" });
  const heading = element(article, "h3", { textContent: `${name} ` });
  element(heading, "span", { className: "remark", textContent: remarks.join(" · ") });
  if (!layers) return;
  const isSpace = (axis) => axis.kind === "space";
  const isPlane = free === 2 && axes.slice(0, 2).every(isSpace);
  if (isPlane && axes.slice(2).some(isSpace)) return slices(article, described);
  view(article, described, [0, 1].slice(0, free));
  // A plane that is not all space is also read as curves: along space if it has any, or else along time.
  if (free === 2 && !isPlane) view(article, described, [isSpace(axes[1]) ? 1 : 0]);
}

function decode({ layers = [], estimate, outline }) {
  for (const layer of estimate ? [...layers, estimate] : layers) {
    layer.grain = (layer.values.hi - layer.values.lo) / NOT_FINITE;
    layer.values = unpack(layer.values);
    layer.dots = layer.dots?.map(unpack);
  }
  if (outline) outline.values = outline.runs.flatMap((length, index) => Array(length).fill(index % 2));
}

// The figure of a vector, if this is the first of as many components as space has coordinates.
function vectorAt(first, figures) {
  const name = first.name.match(/^(.+)\[1\]$/)?.[1];
  const part = (index) => figures.find((it) => it.name === `${name}[${index + 1}]`);
  const parts = Array.from({ length: data.space }, (_, index) => part(index));
  const knots = (it) => JSON.stringify(it?.layers?.[0].knots);
  if (!name || data.space < 2 || part(data.space) || !first.layers || parts.some((it) => knots(it) !== knots(first))) return [];
  const components = parts.map((it) => it.layers[0]);
  const values = components[0].values.map((_, i) => Math.hypot(...components.map((it) => it.values[i])));
  const magnitude = { ...components[0], title: "magnitude", values, grain: Math.max(...components.map((it) => it.grain)) };
  return { ...first, name, components, layers: [magnitude], estimate: null };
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
      const draw = (pen) => lineChart(pen, { ...across, name: x }, { ...up, name: y }, series);
      panels[index](name, series.filter((it) => it.name), draw);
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
      const series = curves.map((it) => ({ ...it, places: [places], values: placed(it) }));
      panels[index](name, series, (pen) => lineChart(pen, x, y, series));
    });
  });
  remark(section, rest);
}

for (const id of ["solution", "residuals"]) {
  const section = document.getElementById(id);
  const figures = element(section, "div", { className: "figures" });
  const all = data[id].figures;
  all.forEach(decode);
  const vectors = id === "solution" ? all.flatMap((it) => vectorAt(it, all)) : [];
  [...vectors, ...all].forEach((described) => figure(figures, described));
  remark(section, data[id].figures.length ? data[id].remark : "The spec has no `equation`.");
}
data.fit.forEach((described) => fitted(document.getElementById("fit"), described));
training(document.getElementById("training"), data.history);

redraws.forEach(({ draw }) => draw());
let drawnWidth = document.body.clientWidth;
const redrawAll = () => redraws.forEach(({ parent, redraw }) => parent.isConnected && redraw());
new ResizeObserver(() => {
  if (drawnWidth !== (drawnWidth = document.body.clientWidth)) requestAnimationFrame(redrawAll);
}).observe(document.body);
matchMedia("(prefers-color-scheme: dark)").onchange = redrawAll;
// In a notebook's frame, a link to a section would load the notebook itself.
for (const link of window === top ? [] : document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  };
}
