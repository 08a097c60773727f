// The page's elements: panels, and what steers them. A run's text enters only as `textContent`.

const redraws = [];
// By the name of their coordinate: all sliders of one move together.
const sliders = new Map();

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function remark(parent, textContent) {
  if (textContent) element(parent, "p", { className: "remark", textContent });
}

// With `autocomplete` on, going back would restore the control and not its plot.
const control = (parent, tag, properties) => element(parent, tag, { autocomplete: "off", ...properties });

function checkbox(parent, text, oninput, checked = false) {
  const label = element(parent, "label");
  const input = control(label, "input", { type: "checkbox", oninput, checked });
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
  redraws.push({ parent, draw, redraw });
  return redraw;
}

// A canvas with a caption, and a line that tells the values under the pointer. It returns a function that shows a
// chart: `draw` takes a pen, and `title` is for a saved figure.
function panel(parent) {
  const figure = element(parent, "figure");
  const caption = element(figure, "figcaption");
  const canvas = element(figure, "canvas", { role: "img" });
  const output = element(figure, "output");
  const buttons = element(figure, "div", { className: "save", textContent: "Save figure" });
  let shown;
  for (const format of ["svg", "png"]) {
    element(buttons, "button", { textContent: format.toUpperCase(), onclick: () => save(format, ...shown) });
  }
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    if (!canvas.frame) return;
    const { left, top, w, h, x, y, read } = canvas.frame;
    const [across, up] = [(offsetX - left) / w, 1 - (offsetY - top) / h];
    if (Math.min(across, up) >= 0 && Math.max(across, up) <= 1) output.textContent = read(along(x, across), along(y, up));
  };
  return (title, series, draw) => {
    const keys = series.map(({ name, note, colour, dashes }) => ({ text: name + (note ?? ""), colour, dashes }));
    caption.replaceChildren();
    for (const { text, colour, dashes } of keys) {
      const key = element(caption, "span", { textContent: text });
      if (colour) key.className = dashes ? "key dashed" : "key";
      if (colour) key.style.setProperty("--key", `var(--${colour})`);
    }
    canvas.ariaLabel = series.map((it) => it.name).join(", ");
    output.textContent = "";
    canvas.frame = draw(new CanvasPen(canvas, devicePixelRatio, figure.clientWidth));
    shown = [`${document.querySelector("h1").textContent}: ${title}`, keys, draw];
  };
}

// A typed value goes to the nearest knot.
function slider(parent, axis, knots, move) {
  const label = element(parent, "label", { className: "slider", textContent: `${axis.name} =` });
  const typed = control(label, "input", { className: "typed", ariaLabel: `value of ${axis.name}` });
  const input = control(label, "input", { type: "range", max: knots.length - 1, name: axis.name, ariaLabel: axis.name });
  const set = (place) => {
    if (!label.isConnected) return;
    input.value = nearest(knots, place);
    typed.value = format(valueAt(axis, knots[input.value]));
    input.ariaValueText = named(axis, knots[input.value]);
    move(knots[input.value]);
  };
  if (!sliders.has(axis.name)) sliders.set(axis.name, { all: [] });
  const group = sliders.get(axis.name);
  const setAll = (place) => group.all.forEach((set) => set((group.place = place)));
  group.all.push(set);
  input.oninput = () => setAll(knots[input.value]);
  typed.onchange = () => {
    const value = Number(typed.value.replaceAll("−", "-").replace(",", ".") || NaN);
    const place = axis.log ? Math.log10(value) : value;
    setAll(knots[Number.isNaN(place) ? input.value : nearest(knots, place)]);
  };
  set(group.place ?? axis.start);
}
