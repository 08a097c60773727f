// Axes and curves. A chart returns its frame, whose `read` gives what to say of a place in it.

const MAGENTA = [255, 0, 200];
const MARGIN = { left: 68, top: 10, bottom: 42, right: 16, bar: 90 };

const polyline = (points) => `M${points.map((point) => point.map((it) => it.toFixed(2)).join(" ")).join("L")}`;

// Sizes and clears the pen's surface, draws the axes, and gives the frame between them. Its `aspect` is width over height.
function frame(pen, x, y, { aspect, bar, grid }) {
  let w = Math.max(40, pen.width - MARGIN.left - (bar ? MARGIN.bar : MARGIN.right));
  const h = Math.max(1, Math.round(aspect ? Math.min(w / aspect, 440) : Math.min(Math.max(0.65 * w, 230), 300)));
  if (aspect) w = Math.round(h * aspect);
  pen.begin(MARGIN.top + h + MARGIN.bottom);
  const { left, top } = MARGIN;
  const across = (place) => left + w * share(x, place);
  const up = (place) => top + h * (1 - share(y, place));
  const rule = (colour, ...box) => pen.box(...box.map(Math.round), colour);
  for (const [place, text] of ticks(x, Math.max(2.5, w / 60))) {
    if (grid) rule("rule", across(place) - 0.5, top, 1, h);
    rule("quiet", across(place) - 0.5, top + h, 1, 5);
    pen.text(text, across(place), top + h + 15, { align: "center" });
  }
  let widest = 0;
  for (const [place, text] of ticks(y, Math.max(2.5, h / 36))) {
    if (grid) rule("rule", left, up(place) - 0.5, w, 1);
    rule("quiet", left - 5, up(place) - 0.5, 5, 1);
    pen.text(text, left - 8, up(place), { align: "right" });
    widest = Math.max(widest, pen.measure(text));
  }
  pen.path(`M${left - 0.5} ${top - 0.5}h${w + 1}v${h + 1}h${-w - 1}z`, { stroke: "quiet" });
  const title = { align: "center", size: 14, colour: "text" };
  pen.text(x.name, left + w / 2, top + h + 33, title);
  pen.text(y.name ?? "", Math.max(7, left - widest - 24), top + h / 2, { ...title, turned: true });
  return { left, top, w, h, x, y, across, up };
}

// Each series is a cut with a `name`, a `colour`, and perhaps `dashes`, a `width`, the two edges of a `band`, or the
// cut of its `estimate`.
function lineChart(pen, x, y, series, overlays = []) {
  const own = frame(pen, x, y, { grid: true });
  const { left, top, w, h, across, up } = own;
  const draw = ({ places: [xs], values, scattered, colour, dashes, width = 1.8, band }) => {
    if (band) {
      const [low, high] = band.map((edge) => edge.map((value, i) => [across(xs[i]), up(value)]));
      const corners = [...low, ...high.reverse()].filter((corner) => Number.isFinite(corner[1]));
      if (corners.length) pen.path(polyline(corners), { fill: colour, alpha: 0.22 });
    }
    const pieces = [];
    values.forEach((value, i) => {
      const [before, after] = [i - 1, i + 1].map((other) => !scattered && Number.isFinite(values[other]));
      if (value === Infinity) pen.dot(across(xs[i]), top + h, 3, { fill: `rgb(${MAGENTA})` });
      if (!Number.isFinite(value)) return;
      if (!before && !after) return pen.dot(across(xs[i]), up(value), values.length > 200 ? 1.5 : 3, { fill: colour });
      if (!before) pieces.push([]);
      pieces.at(-1).push([across(xs[i]), up(value)]);
    });
    if (pieces.length) pen.path(pieces.map(polyline).join(""), { stroke: colour, width, dashes });
  };
  pen.within([left - 3, top - 3, w + 6, h + 6], () => {
    overlays.forEach((overlay) => overlay.underCurves?.(pen, own));
    series.forEach(draw);
  });
  const read = (px) => {
    let last;
    const say = ({ name = "fit", places: [xs], values, grain, estimate }) => {
      const i = closest(xs.length, (i) => Math.abs(xs[i] - px));
      if (!xs.length || Number.isNaN(values[i])) return [];
      const place = xs[i] === last ? "" : `${named(x, (last = xs[i]))}: `;
      const error = estimate?.values[i];
      return `${place}${name} ${y.log ? format(10 ** values[i], 3) : withError(values[i], grain, error)}`;
    };
    return series.flatMap(say).join(", ");
  };
  return { ...own, read };
}

// A value with the digits that its grain and its estimated error leave it, and that error if it shows in them.
function withError(value, grain, error) {
  if (!(error > grain && Number.isFinite(error))) return told(value, grain);
  return `${told(value, error / 2)} ± ${format(error, 1)}`;
}
