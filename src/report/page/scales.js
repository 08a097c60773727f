// Numbers, axes and samples. An axis is { name, lo, hi, log }; on a logarithmic one, places are decimal logarithms.
"use strict";

// Decoded values are NaN outside the domain, and Infinity where the model's are not finite.
const NOT_FINITE = 65534;
const TURN = 2 * Math.PI;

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

// Without the digits that are finer than `grain`.
function roundedTo(value, grain) {
  if (!(grain > 1e-14 * Math.abs(value))) return Number(value.toPrecision(6));
  const step = 10 ** Math.floor(Math.log10(2 * grain));
  return Number((Math.round(value / step) * step).toPrecision(15));
}

const told = (value, grain) => format(roundedTo(value, grain), 15);
const valueAt = (axis, place) => (axis.log ? 10 ** place : place);
const named = (axis, place) => `${axis.name} = ${format(valueAt(axis, place))}`;
const share = (axis, place) => (place - axis.lo) / (axis.hi - axis.lo);
const along = (axis, fraction) => axis.lo + (axis.hi - axis.lo) * fraction;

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

// How far the interpolation in a cell may be off, by the second differences around its first corner.
function roughness({ places, values }, [i], [j]) {
  const width = places[0].length;
  const bend = (index, count, step) => {
    const middle = i + j * width + (Math.min(Math.max(index, 1), count - 2) - index) * step;
    const second = Math.abs(values[middle - step] - 2 * values[middle] + values[middle + step]);
    return Number.isFinite(second) ? second / 8 : 0;
  };
  return bend(i, width, 1) + bend(j, places[1].length, width);
}

// The index of the least `distance` among `count`.
function closest(count, distance) {
  let best = 0;
  for (let i = 1; i < count; i++) if (distance(i) < distance(best)) best = i;
  return best;
}

// A layer along the axes `shown`, at its own knots nearest to the places `at` of the others.
// A cut is { places, values, scattered }: knots for each axis, or each value's own place.
function cut(layer, axes, shown, at) {
  const { knots, values, dots, grain, title: name } = layer;
  const held = [...knots.keys()].filter((axis) => !shown.includes(axis));
  const index = (axis, place = at[axis]) => nearest(knots[axis], place);
  const moved = held.filter((axis) => knots[axis][index(axis)] !== at[axis]);
  const note = moved.map((axis) => `, ${named(axes[axis], knots[axis][index(axis)])}`).join("");
  if (dots) {
    const kept = [...values.keys()].filter((i) => held.every((axis) => index(axis, dots[axis][i]) === index(axis)));
    const pick = (column) => kept.map((i) => column[i]);
    const places = shown.map((axis) => pick(dots[axis]));
    return { name, note, grain, scattered: true, places, values: pick(values) };
  }
  const stride = (axis) => knots.slice(0, axis).reduce((product, own) => product * own.length, 1);
  const first = held.reduce((sum, axis) => sum + index(axis) * stride(axis), 0);
  const places = shown.map((axis) => knots[axis]);
  const [[width, height = 1], [across, up = 0]] = [places.map((own) => own.length), shown.map(stride)];
  const value = (_, i) => values[first + (i % width) * across + Math.floor(i / width) * up];
  return { name, note, grain, places, values: new Float64Array(width * height).map(value) };
}
