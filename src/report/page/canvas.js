// Draws one panel on a canvas. An axis is { name, lo, hi, log }; on a logarithmic one, places are decimal logarithms.
"use strict";

// Decoded values are NaN outside the domain, and Infinity where the model's are not finite.
const NOT_FINITE = 65534;
const MAGENTA = [255, 0, 200];
const TURN = 2 * Math.PI;
const MARGIN = { left: 68, top: 10, bottom: 42, right: 16, bar: 82 };

function unpack({ lo, hi, codes }) {
  const bytes = atob(codes);
  return new Float64Array(bytes.length / 2).map((_, i) => {
    const code = bytes.charCodeAt(2 * i) + 256 * bytes.charCodeAt(2 * i + 1);
    if (code >= NOT_FINITE) return code === NOT_FINITE ? Infinity : NaN;
    return lo + (hi - lo) * (code / (NOT_FINITE - 1));
  });
}

function format(value, digits = 4, size = Math.abs(value)) {
  if (!Number.isFinite(value)) return "not finite";
  const rounded = Number(value.toPrecision(digits));
  const plain = rounded === 0 || (size >= 0.01 && size < 1e6);
  return (plain ? String(rounded) : rounded.toExponential().replace("+", "")).replaceAll("-", "−");
}

const valueAt = (axis, place) => (axis.log ? 10 ** place : place);
const named = (axis, place) => `${axis.name} = ${format(valueAt(axis, place))}`;
const share = (axis, place) => (place - axis.lo) / (axis.hi - axis.lo);
const along = (axis, fraction) => axis.lo + (axis.hi - axis.lo) * fraction;
const ink = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// The range of the finite values in some lists, widened where they are all the same.
function spanning(lists, signed = false, padding = 0) {
  let [lo, hi] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (Number.isFinite(value)) [lo, hi] = [Math.min(lo, value), Math.max(hi, value)];
    }
  }
  if (lo > hi) lo = hi = 0;
  const size = Math.max(-lo, hi);
  if (signed) [lo, hi] = [-size, size];
  const margin = size < 1e-300 ? 1 : hi - lo < 1e-12 * size ? 0.1 * size : padding * (hi - lo);
  return { lo: lo - margin, hi: hi + margin };
}

// A range around zero that leaves out a few spikes, which would make all else white.
function withoutSpikes(range, values) {
  const sizes = Float64Array.from(values.filter(Number.isFinite), Math.abs).sort();
  const most = sizes[Math.floor(0.998 * sizes.length)];
  return most > 1e-3 * range.hi && 3 * most < range.hi ? { lo: -most, hi: most, peak: range.hi } : range;
}

// Round places and their labels, about `most` or fewer.
function ticks({ lo, hi, log, whole }, most) {
  if (log && hi - lo < 1) {
    return ticks({ lo: 10 ** lo, hi: 10 ** hi }, most).map(([value, label]) => [Math.log10(value), label]);
  }
  const found = [];
  if (log) {
    const stride = Math.ceil((hi - lo) / most);
    for (let power = Math.floor(lo / stride) * stride; power <= hi + 1e-9; power += stride) {
      for (const by of 3 * (hi - lo) < most + 1 ? [1, 2, 5] : [1]) {
        found.push([power + Math.log10(by), format(by * 10 ** power, 2, lo > -3.5 && hi < 5.5 ? 1 : 0)]);
      }
    }
  } else {
    const least = Math.max((hi - lo) / most, whole ? 1 : 0);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((by) => by * decade >= 0.999 * least) ?? 10);
    const size = Math.max(-lo, hi);
    const digits = Math.min(15, Math.max(0, Math.floor(Math.log10(size / step))) + 2) || 2;
    for (let i = 0; i <= most + 1; i++) {
      const value = (Math.ceil(lo / step - 1e-6) + i) * step;
      found.push([value, format(value, digits, size)]);
    }
  }
  return found.filter(([place]) => Math.abs(share({ lo, hi }, place) - 0.5) < 0.5 + 1e-6);
}

// The interval of `knots` that holds a place, and how far along it. Within one interval of the ends the end counts,
// since a periodic grid leaves out its last knot.
function locate(knots, place) {
  let [lo, hi] = [0, knots.length - 1];
  if (hi === 0) return [0, 0];
  while (hi - lo > 1) {
    const middle = (lo + hi) >> 1;
    if (knots[middle] <= place) lo = middle;
    else hi = middle;
  }
  const fraction = (place - knots[lo]) / (knots[hi] - knots[lo]);
  return [lo, Math.min(1, Math.max(0, fraction)), fraction < -1.001 || fraction > 2.001];
}

function nearest(knots, place) {
  const [index, fraction] = locate(knots, place);
  return index + Math.round(fraction);
}

// Sizes and clears the canvas, draws the axes, and gives the frame between them. Its `aspect` is width over height.
function frame(canvas, x, y, { aspect, bar, grid }) {
  const [width, ratio] = [canvas.parentElement.clientWidth, devicePixelRatio];
  let w = Math.max(40, width - MARGIN.left - (bar ? MARGIN.bar : MARGIN.right));
  const h = Math.round(aspect ? Math.min(w / aspect, 440) : Math.min(Math.max(0.65 * w, 230), 300));
  if (aspect) w = Math.round(h * aspect);
  const height = MARGIN.top + h + MARGIN.bottom;
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  const { left, top } = MARGIN;
  const across = (place) => left + w * share(x, place);
  const up = (place) => top + h * (1 - share(y, place));
  const label = (text, px, py, align) => {
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: align, textBaseline: "middle" });
    pen.fillStyle = ink("quiet");
    pen.fillText(text, px, py, align === "left" ? width - px : undefined);
  };
  const rule = (colour, ...box) => {
    pen.fillStyle = ink(colour);
    pen.fillRect(...box.map(Math.round));
  };
  for (const [place, text] of ticks(x, Math.max(2.5, w / 60))) {
    if (grid) rule("rule", across(place) - 0.5, top, 1, h);
    rule("quiet", across(place) - 0.5, top + h, 1, 5);
    label(text, across(place), top + h + 15, "center");
  }
  let widest = 0;
  for (const [place, text] of ticks(y, Math.max(2.5, h / 36))) {
    if (grid) rule("rule", left, up(place) - 0.5, w, 1);
    rule("quiet", left - 5, up(place) - 0.5, 5, 1);
    label(text, left - 8, up(place), "right");
    widest = Math.max(widest, pen.measureText(text).width);
  }
  pen.strokeStyle = ink("quiet");
  pen.strokeRect(left - 0.5, top - 0.5, w + 1, h + 1);
  Object.assign(pen, { font: "14px system-ui, sans-serif", textAlign: "center", fillStyle: ink("text") });
  pen.fillText(x.name, left + w / 2, top + h + 33);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(y.name ?? "", -top - h / 2, Math.max(7, left - widest - 24));
  pen.restore();
  return (canvas.frame = { pen, left, top, w, h, x, y, across, up, label });
}

// Fills a box with the colours that `colour(column, row)` gives, rows counted from the top.
function fill(pen, left, top, w, h, colour) {
  const image = new ImageData(w, h);
  for (let pixel = 0; pixel < w * h; pixel++) {
    const rgb = colour(pixel % w, Math.floor(pixel / w));
    if (!rgb) continue;
    image.data.set(rgb, 4 * pixel);
    image.data[4 * pixel + 3] = 255;
  }
  const buffer = Object.assign(document.createElement("canvas"), { width: w, height: h });
  buffer.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(buffer, left, top);
}

function colourMap(stops, range) {
  const shades = Array.from({ length: 257 }, (_, shade) => {
    const place = (shade / 256) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return stops[below].map((from, i) => Math.round(from + (stops[below + 1][i] - from) * (place - below)));
  });
  return (value) => {
    if (!Number.isFinite(value)) return value > 0 ? MAGENTA : null;
    return shades[Math.round(256 * Math.min(1, Math.max(0, share(range, value))))];
  };
}

// Interpolates between the corners of a cell that have values, if they weigh more than `least`.
function interpolate({ places, values }, [i, s, beside], [j, t, above], least) {
  if (beside || above) return NaN;
  let [sum, total] = [0, 0];
  for (let corner = 0; corner < 4; corner++) {
    const value = values[i + (corner & 1) + (j + (corner >> 1)) * places[0].length];
    const weight = (corner & 1 ? s : 1 - s) * (corner >> 1 ? t : 1 - t) + 1e-9;
    if (value === Infinity && weight > 0.25) return value;
    if (!Number.isFinite(value)) continue;
    sum += weight * value;
    total += weight;
  }
  return total > least ? sum / total : NaN;
}

function dot(pen, px, py, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(px, py, radius, 0, 2 * Math.PI);
  pen.fill();
}

// The index of the least `distance` among `count`.
function closest(count, distance) {
  let best = 0;
  for (let i = 1; i < count; i++) if (distance(i) < distance(best)) best = i;
  return best;
}

// The frame's axes for a plane of coordinates, and the ways between the places of both.
function plane([x, y], polar) {
  if (!polar) return { axes: [x, y], to: (px, py) => [px, py], from: (px, py) => [px, py] };
  const swap = (is, pair) => (is ? pair.reverse() : pair);
  const [radius, angle] = swap(polar.radius, [x, y]);
  const turned = (r, a) => swap(polar.upright, [r * Math.cos(a), r * Math.sin(a)]);
  const arc = (r) => Array.from({ length: 361 }, (_, i) => turned(r, along(angle, i / 360)));
  const rim = [...arc(radius.lo), ...arc(radius.hi)];
  const side = (name, index) => ({
    ...spanning([rim.map((point) => point[index])]),
    name: `${radius.name} ${name} ${angle.name}`,
    kind: "space",
  });
  const from = (px, py) => {
    const a = polar.upright ? Math.atan2(px, py) : Math.atan2(py, px);
    const place = [Math.hypot(px, py), a - TURN * Math.floor((a - angle.lo) / TURN)];
    const isInside = radius.lo <= place[0] && place[0] <= radius.hi && place[1] <= angle.hi;
    return isInside ? swap(polar.radius, place) : null;
  };
  const to = (px, py) => turned(...swap(polar.radius, [px, py]));
  return { axes: swap(polar.upright, ["cos", "sin"]).map(side), to, from };
}

// A cut is { places, values, scattered }: knots for each axis, or each value's own place.
// Both kinds of panel return what to say of the pointer's place.
function heatMap(canvas, coordinates, polar, cut, outline, range, stops) {
  const { axes: [x, y], to, from } = plane(coordinates, polar);
  const aspect = x.kind === "space" && y.kind === "space" && (x.hi - x.lo) / (y.hi - y.lo);
  const options = { aspect: aspect && Math.min(8, Math.max(1 / 8, aspect)), bar: true };
  const { pen, left, top, w, h, across, up, label } = frame(canvas, x, y, options);
  const colour = colourMap(stops, range);
  const bar = left + w + 12;
  fill(pen, bar, top, 12, h, (_, row) => colour(along(range, 1 - (row + 0.5) / h)));
  for (const [value, text] of ticks(range, Math.max(2.5, h / 36))) {
    const level = top + h * (1 - share(range, value));
    label(text, bar + 19, level, "left");
    pen.fillRect(bar + 12, Math.round(level - 0.5), 4, 1);
  }
  pen.fillStyle = ink("blank");
  pen.fillRect(left, top, w, h);
  const say = (place, value) => `${coordinates.map((axis, i) => named(axis, place[i])).join(", ")}: ${format(value, 5)}`;
  if (cut.scattered) {
    const places = Array.from(cut.places[0], (first, i) => [first, cut.places[1][i]]);
    const pixels = places.map((place) => to(...place)).map(([px, py]) => [across(px), up(py)]);
    const radius = Math.min(4.5, Math.max(1.5, 0.6 * Math.sqrt((w * h) / places.length)));
    cut.values.forEach((value, i) => dot(pen, ...pixels[i], radius, `rgb(${colour(value)})`));
    return (px, py) => {
      const i = closest(places.length, (i) => Math.hypot(pixels[i][0] - across(px), pixels[i][1] - up(py)));
      return places.length ? say(places[i], cut.values[i]) : "";
    };
  }
  const cells = (axis, place) => [cut, outline].map((it) => it && locate(it.places[axis], place));
  const value = ([column, fineColumn], [row, fineRow]) => {
    if (outline && !(interpolate(outline, fineColumn, fineRow, 0) >= 0.5)) return NaN;
    return interpolate(cut, column, row, outline ? 0 : 0.45);
  };
  const at = (place) => (place ? value(cells(0, place[0]), cells(1, place[1])) : NaN);
  const xs = Array.from({ length: w }, (_, i) => along(x, (i + 0.5) / w));
  const ys = Array.from({ length: h }, (_, j) => along(y, 1 - (j + 0.5) / h));
  const [columns, rows] = [xs, ys].map((places, axis) => places.map((place) => cells(axis, place)));
  fill(pen, left, top, w, h, (i, j) => colour(polar ? at(from(xs[i], ys[j])) : value(columns[i], rows[j])));
  return (px, py) => {
    const place = from(px, py);
    return Number.isNaN(at(place)) ? "" : say(place, at(place));
  };
}

// Each series is a cut with a `name`, a `colour`, and perhaps `dashes`, a `width`, or the two edges of a `band`.
function lineChart(canvas, x, y, series) {
  const { pen, left, top, w, h, across, up } = frame(canvas, x, y, { grid: true });
  pen.beginPath();
  pen.rect(left - 3, top - 3, w + 6, h + 6);
  pen.clip();
  for (const { places: [xs], values, scattered, colour, dashes, width, band } of series) {
    if (band) {
      const [low, high] = band.map((edge) => edge.map((value, i) => [across(xs[i]), up(value)]));
      const area = new Path2D();
      [...low, ...high.reverse()].forEach((corner) => area.lineTo(...corner));
      Object.assign(pen, { fillStyle: ink(colour), globalAlpha: 0.22 });
      pen.fill(area);
      pen.globalAlpha = 1;
    }
    const line = new Path2D();
    values.forEach((value, i) => {
      const [before, after] = [i - 1, i + 1].map((other) => !scattered && Number.isFinite(values[other]));
      if (value === Infinity) dot(pen, across(xs[i]), top + h, 3, `rgb(${MAGENTA})`);
      if (!Number.isFinite(value)) return;
      if (!before && !after) dot(pen, across(xs[i]), up(value), values.length > 200 ? 1.5 : 3, ink(colour));
      line[before ? "lineTo" : "moveTo"](across(xs[i]), up(value));
    });
    Object.assign(pen, { strokeStyle: ink(colour), lineWidth: width ?? 1.8, lineJoin: "round" });
    pen.setLineDash(dashes ?? []);
    pen.stroke(line);
  }
  return (px) => {
    let last;
    const say = ({ name = "fit", places: [xs], values }) => {
      const i = closest(xs.length, (i) => Math.abs(xs[i] - px));
      if (!xs.length || Number.isNaN(values[i])) return [];
      const place = xs[i] === last ? "" : `${named(x, (last = xs[i]))}: `;
      return `${place}${name} ${format(valueAt(y, values[i]), 5)}`;
    };
    return series.flatMap(say).join(", ");
  };
}
