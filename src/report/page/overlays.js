// What is drawn over a plot on request. An overlay has `overMap` and perhaps `underCurves`, and a `note` for the caption.

// Pixels between arrows, and between the circles of an error.
const SPACING = 26;
// The largest displacement of a deformed outline, as a share of the plane's longer side.
const DEFORMATION = 0.08;

const largest = (values) => values.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, value) : most), 0);

// A line that shows on any colour.
function haloed(pen, path, width = 1) {
  if (!path) return;
  pen.path(path, { stroke: "#fff", width: width + 1.6, alpha: 0.6 });
  pen.path(path, { stroke: "#15181e", width });
}

// The places of evenly spaced pixels that lie in a map's shape.
function spaced({ w, h, x, y, from, at }) {
  const shares = (length) => {
    const count = Math.max(1, Math.round(length / SPACING));
    return Array.from({ length: count }, (_, i) => (i + 0.5) / count);
  };
  const places = shares(w).flatMap((s) => shares(h).map((t) => from(along(x, s), along(y, t))));
  return places.filter((place) => Number.isFinite(at(place)));
}

// The pixel of a place that is moved by a vector, whose components lie along the map's two coordinates.
function moved({ coordinates, to, across, up }, place, vector) {
  const start = to(...place);
  const end = [...start];
  vector.forEach((component, axis) => {
    const next = to(...place.map((it, i) => (i === axis ? along(coordinates[i], share(coordinates[i], it) + 1e-6) : it)));
    const length = Math.hypot(next[0] - start[0], next[1] - start[1]) || 1;
    for (const i of [0, 1]) end[i] += (component * (next[i] - start[i])) / length;
  });
  return [across(end[0]), up(end[1])];
}

// `components` are two cuts, and the longest arrow stands for `most`.
function arrows(components, most) {
  const overMap = (pen, map) => {
    const scale = (0.9 * SPACING * (map.x.hi - map.x.lo)) / map.w / most;
    const arrow = (place) => {
      const vector = components.map((it) => scale * map.at(place, it));
      const [[x, y], end] = [map.pixel(place), moved(map, place, vector)];
      const [dx, dy] = [(end[0] - x) / 2, (end[1] - y) / 2];
      if (!(Math.hypot(dx, dy) > 0.5)) return "";
      const by = Math.min(1, 5 / Math.hypot(dx, dy));
      const barb = (side) => [x + dx - by * (dx + side * dy), y + dy - by * (dy - side * dx)];
      return polyline([[x - dx, y - dy], [x + dx, y + dy]]) + polyline([barb(0.45), [x + dx, y + dy], barb(-0.45)]);
    };
    haloed(pen, spaced(map).map(arrow).join(""));
  };
  return { overMap, note: "" };
}

// The pieces of the rim of a cut's nodes that are `inside`, by marching squares.
function rim({ places: [xs, ys], values }, inside) {
  const clamped = (knots, i) => knots[Math.min(Math.max(i, 0), knots.length - 1)];
  const has = ([i, j]) => i >= 0 && j >= 0 && i < xs.length && j < ys.length && inside(values[i + j * xs.length]);
  const pieces = [];
  for (let i = -1; i < xs.length; i++) {
    for (let j = -1; j < ys.length; j++) {
      const corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]];
      const sides = corners.map((a, k) => [a, corners[(k + 1) % 4]]).filter(([a, b]) => has(a) !== has(b));
      const middles = sides.map(([a, b]) => [xs, ys].map((knots, k) => (clamped(knots, a[k]) + clamped(knots, b[k])) / 2));
      while (middles.length) pieces.push(middles.splice(0, 2));
    }
  }
  return pieces;
}

// The shape's outline, moved by a vector at a round factor. `size` is the plane's longer side.
function deformed(components, most, size) {
  const factor = Number(((DEFORMATION * size) / (most || 1)).toPrecision(1));
  const overMap = (pen, map) => {
    const pieces = map.outline ? rim(map.outline, Boolean) : rim(map.cut, Number.isFinite);
    // A whole turn has no rim where its angle ends.
    const index = map.polar && 1 - map.polar.radius;
    const angle = map.polar && map.coordinates[index];
    const isSeam = (place) => angle?.hi - angle?.lo > TURN - 1e-9 && Math.abs(share(angle, place[index]) - 0.5) > 0.5 - 1e-9;
    const end = (place) => {
      const cells = place.map((it, axis) => locate(map.cut.places[axis], it));
      return moved(map, place, components.map((it) => factor * interpolate(it, ...cells, 0)));
    };
    const lines = pieces.filter((piece) => !piece.every(isSeam)).map((piece) => piece.map(end));
    haloed(pen, lines.filter((line) => line.flat().every(Number.isFinite)).map(polyline).join(""), 1.6);
  };
  return { overMap, room: 1.1 * factor * most, note: `, outline moved by ${format(factor)} times the vector` };
}

// `sides` has the lower and upper sides of all boxes for each coordinate. Those that the slice meets are drawn.
function patchOutlines(sides, axes, shown, at) {
  const holds = (box) => (axis, i) => {
    if (shown.includes(i) || !sides[axis.index]) return true;
    // A slice along the border of two boxes shows the later one.
    const place = along(axis, Math.min(share(axis, at[i]) + 1e-4, 1 - 1e-4));
    return sides[axis.index][0][box] <= place && place < sides[axis.index][1][box];
  };
  const boxes = [...sides[0][0].keys()].filter((box) => axes.every(holds(box)));
  const ends = (box) => shown.map((i) => sides[axes[i].index]?.map((side) => side[box]) ?? [axes[i].lo, axes[i].hi]);
  const overMap = (pen, { pixel, polar }) => {
    const outline = (box) => {
      const [[a, b], [c, d]] = ends(box);
      const corners = [[a, c], [b, c], [b, d], [a, d], [a, c]];
      const steps = Array.from({ length: polar ? 33 : 2 }, (_, i) => i / (polar ? 32 : 1));
      const side = (to, k) => steps.map((s) => pixel(to.map((it, i) => corners[k][i] + s * (it - corners[k][i]))));
      return polyline(corners.slice(1).flatMap(side));
    };
    haloed(pen, boxes.map(outline).join(""), 0.6);
  };
  const underCurves = (pen, { top, h, across }) => {
    const places = new Set(boxes.flatMap((box) => ends(box)[0].map((end) => across(end).toFixed(1))));
    pen.path([...places].map((x) => `M${x} ${top}v${h}`).join(""), { stroke: "curve3", width: 0.8 });
  };
  return { overMap, underCurves, note: `, ${boxes.length} ${boxes.length === 1 ? "patch" : "patches"}` };
}

// Circles whose areas follow the estimate, or a shade along the foot of a chart. The largest stands for `most`.
function errorMarks(estimate, most) {
  const overMap = (pen, map) => {
    for (const place of spaced(map)) {
      const radius = 0.45 * SPACING * Math.sqrt(map.at(place, estimate) / most);
      if (radius > 0.5 && radius < SPACING) pen.dot(...map.pixel(place), radius, { fill: "#fff", stroke: "#15181e", alpha: 0.7 });
    }
  };
  const underCurves = (pen, { top, h, across }) => {
    const [xs] = estimate.places;
    const level = (value) => top + h * (1 - 0.25 * (Number.isFinite(value / most) ? value / most : 0));
    const corners = xs.map((x, i) => [across(x), level(estimate.values[i])]);
    pen.path(polyline([[corners[0][0], top + h], ...corners, [corners.at(-1)[0], top + h]]), { fill: "curve1", alpha: 0.35 });
  };
  return { overMap, underCurves, note: `, estimated error up to ${format(most, 1)}` };
}
