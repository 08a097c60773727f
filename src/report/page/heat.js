// Heat maps.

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

// Its two ends are labelled, and the round values that have room between them.
function colourBar(pen, { left, top, w, h }, range, colour) {
  const bar = left + w + 12;
  pen.fill(bar, top, 12, h, (_, row) => colour(along(range, 1 - (row + 0.5) / (h * pen.detail))));
  const level = (value) => top + h * (1 - share(range, value));
  const hasRoom = ([value]) => Math.abs(level(value) - top - h / 2) < h / 2 - 15;
  const ends = [range.lo, range.hi].map((end) => [end, told(end, (range.hi - range.lo) / 300)]);
  for (const [value, text] of [...ticks(range, Math.max(2.5, h / 36)).filter(hasRoom), ...ends]) {
    pen.text(text, bar + 19, level(value));
    pen.box(bar + 12, Math.round(level(value) - 0.5), 4, 1, "quiet");
  }
}

// `outline` is a finer cut that is 1 inside the shape. An overlay may ask for `room` around the plane.
function heatMap(pen, { coordinates, polar, cut, outline, range, stops, overlays }) {
  const { axes, to, from } = plane(coordinates, polar);
  const room = Math.max(0, ...overlays.map((overlay) => overlay.room ?? 0));
  const [x, y] = axes.map((axis) => ({ ...axis, lo: axis.lo - room, hi: axis.hi + room }));
  const aspect = x.kind === "space" && y.kind === "space" && (x.hi - x.lo) / (y.hi - y.lo);
  const own = frame(pen, x, y, { aspect: aspect && Math.min(8, Math.max(1 / 8, aspect)), bar: true });
  const { left, top, w, h, across, up } = own;
  const colour = colourMap(stops, range);
  colourBar(pen, own, range, colour);
  pen.box(left, top, w, h, "blank");
  const pixel = (place) => to(...place).map((it, axis) => (axis ? up : across)(it));
  const say = (place, value) => {
    const name = (axis, i) => `${axis.name} = ${format(valueAt(axis, place[i]), axis.log || cut.scattered ? 4 : 15)}`;
    return `${coordinates.map(name).join(", ")}: ${value}`;
  };
  if (cut.scattered) {
    const places = Array.from(cut.places[0], (first, i) => [first, cut.places[1][i]]);
    const pixels = places.map(pixel);
    const radius = Math.min(4.5, Math.max(1.5, 0.6 * Math.sqrt((w * h) / places.length)));
    cut.values.forEach((value, i) => pen.dot(...pixels[i], radius, { fill: `rgb(${colour(value)})` }));
    const read = (px, py) => {
      const i = closest(places.length, (i) => Math.hypot(pixels[i][0] - across(px), pixels[i][1] - up(py)));
      return places.length ? say(places[i], told(cut.values[i], cut.grain)) : "";
    };
    return { ...own, read };
  }
  const cells = (axis, place) => {
    const isPast = Math.abs(share(coordinates[axis], place) - 0.5) > 0.5 + 1e-9;
    return [cut, outline].map((it) => it && (isPast ? [0, 0, true] : locate(it.places[axis], place)));
  };
  const value = (of, [column, fineColumn], [row, fineRow]) => {
    if (outline && !(interpolate(outline, fineColumn, fineRow, 0) >= 0.5)) return NaN;
    return interpolate(of, column, row, outline ? 0 : 0.45);
  };
  // A cut with the same knots as this one, at a place.
  const at = (place, of = cut) => (place ? value(of, cells(0, place[0]), cells(1, place[1])) : NaN);
  const middles = (count) => Array.from({ length: count * pen.detail }, (_, i) => (i + 0.5) / (count * pen.detail));
  const [xs, ys] = [middles(w).map((it) => along(x, it)), middles(h).map((it) => along(y, 1 - it))];
  const [columns, rows] = [xs, ys].map((places, axis) => places.map((place) => cells(axis, place)));
  pen.fill(left, top, w, h, (i, j) => colour(polar ? at(from(xs[i], ys[j])) : value(cut, columns[i], rows[j])));
  const map = { ...own, coordinates, polar, cut, outline, to, from, pixel, at };
  pen.within([left, top, w, h], () => overlays.forEach((overlay) => overlay.overMap(pen, map)));
  const read = (px, py) => {
    const snapped = (it, i) => roundedTo(it, (coordinates[i].hi - coordinates[i].lo) / (i ? h : w) / 2);
    const place = from(px, py)?.map(snapped);
    if (Number.isNaN(at(place))) return "";
    const grain = cut.grain + roughness(cut, ...place.map((it, axis) => locate(cut.places[axis], it)));
    return say(place, withError(at(place), grain, cut.estimate && at(place, cut.estimate)));
  };
  return { ...own, read };
}
