// What a chart is drawn with: on the page, or into a file. A pen has a `width`, and `head` pixels above its origin.

const FONT = "system-ui, sans-serif";
// The width of a saved figure in CSS pixels, and the PNG's pixels for each: 400 to the inch at 18 cm.
const PRINT = { width: 720, ratio: 4, detail: 3 };

class Pen {
  constructor(width, { inks = document.body, head = 0, detail = 1 } = {}) {
    Object.assign(this, { width, head, detail, inks: getComputedStyle(inks) });
    this.ruler = document.createElement("canvas").getContext("2d");
  }

  // A colour of the style sheet by its name, or any other as it is.
  ink(colour) {
    return /^\w+$/.test(colour) ? this.inks.getPropertyValue(`--${colour}`).trim() : colour;
  }

  measure(text, size = 12) {
    this.ruler.font = `${size}px ${FONT}`;
    return this.ruler.measureText(text).width;
  }

  box(x, y, w, h, fill) {
    this.path(`M${x} ${y}h${w}v${h}h${-w}z`, { fill });
  }

  dot(x, y, r, style) {
    this.path(`M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`, style);
  }

  // Fills a box with the colours of `colour(column, row)`, at `detail` of each to a pixel. Rows count from the top.
  fill(left, top, w, h, colour) {
    const [width, height] = [w * this.detail, h * this.detail];
    const image = new ImageData(width, height);
    for (let pixel = 0; pixel < width * height; pixel++) {
      const rgb = colour(pixel % width, Math.floor(pixel / width));
      if (!rgb) continue;
      image.data.set(rgb, 4 * pixel);
      image.data[4 * pixel + 3] = 255;
    }
    const buffer = Object.assign(document.createElement("canvas"), { width, height });
    buffer.getContext("2d").putImageData(image, 0, 0);
    this.image(buffer, left, top, w, h);
  }
}

class CanvasPen extends Pen {
  constructor(canvas, ratio, ...rest) {
    super(...rest);
    Object.assign(this, { canvas, ratio });
  }

  begin(height) {
    const { canvas, ratio, width, head } = this;
    Object.assign(canvas, { width: width * ratio, height: (head + height) * ratio });
    canvas.style.height = `${head + height}px`;
    this.context = canvas.getContext("2d");
    this.context.setTransform(ratio, 0, 0, ratio, 0, head * ratio);
    this.box(0, -head, width, head + height, "paper");
  }

  path(d, { fill, stroke, width = 1, dashes, alpha = 1 }) {
    const [{ context }, path] = [this, new Path2D(d)];
    Object.assign(context, { globalAlpha: alpha, lineWidth: width, lineJoin: "round" });
    context.setLineDash(dashes ?? []);
    if (fill) Object.assign(context, { fillStyle: this.ink(fill) }).fill(path);
    if (stroke) Object.assign(context, { strokeStyle: this.ink(stroke) }).stroke(path);
    context.globalAlpha = 1;
  }

  text(text, x, y, { align = "left", size = 12, colour = "quiet", turned } = {}) {
    const { context } = this;
    context.save();
    Object.assign(context, { font: `${size}px ${FONT}`, textAlign: align, textBaseline: "middle" });
    context.fillStyle = this.ink(colour);
    context.translate(x, y);
    if (turned) context.rotate(-TURN / 4);
    context.fillText(text, 0, 0, align === "left" ? this.width - x : undefined);
    context.restore();
  }

  image(...rest) {
    this.context.drawImage(...rest);
  }

  within(box, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(...box);
    this.context.clip();
    draw();
    this.context.restore();
  }

  file() {
    return new Promise((resolve) => this.canvas.toBlob(resolve));
  }
}

class SvgPen extends Pen {
  add(tag, attributes) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
    this.group?.append(node);
    return node;
  }

  begin(own) {
    const [{ width, head }, height] = [this, this.head + own];
    this.group = this.add("svg", { width, height, viewBox: `0 ${-head} ${width} ${height}`, "font-family": FONT });
    this.box(0, -head, width, height, "paper");
  }

  path(d, { fill, stroke, width, dashes, alpha }) {
    const line = { stroke: stroke && this.ink(stroke), "stroke-width": width, "stroke-dasharray": dashes };
    this.add("path", { d, fill: fill ? this.ink(fill) : "none", opacity: alpha, "stroke-linejoin": "round", ...line });
  }

  text(text, x, y, { align = "left", size = 12, colour = "quiet", turned } = {}) {
    const transform = `translate(${x} ${y}) rotate(${turned ? -90 : 0})`;
    const anchor = { left: "start", center: "middle", right: "end" }[align];
    const style = { "font-size": size, fill: this.ink(colour), "text-anchor": anchor };
    this.add("text", { transform, y: 0.35 * size, ...style }).textContent = text;
  }

  image(buffer, x, y, width, height) {
    const image = this.add("image", { x, y, width, height, preserveAspectRatio: "none" });
    image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", buffer.toDataURL());
  }

  within([x, y, width, height], draw) {
    const outer = this.group;
    this.group = this.add("svg", { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}` });
    draw();
    this.group = outer;
  }

  file() {
    return new Blob([new XMLSerializer().serializeToString(this.group)], { type: "image/svg+xml" });
  }
}

// Draws a chart once more, on white under its title and legend, and hands it to the browser as a file.
async function save(format, title, keys, draw) {
  const inks = document.body.appendChild(Object.assign(document.createElement("div"), { className: "light" }));
  const own = [PRINT.width, { inks, detail: PRINT.detail }];
  const pen = format === "svg" ? new SvgPen(...own) : new CanvasPen(document.createElement("canvas"), PRINT.ratio, ...own);
  let [x, y] = [MARGIN.left, 38];
  const legend = keys.map((key) => {
    const width = pen.measure(key.text, 13) + (key.colour ? 38 : 14);
    if (x + width > pen.width && x > MARGIN.left) [x, y] = [MARGIN.left, y + 18];
    return { ...key, x: (x += width) - width, y };
  });
  pen.head = y + 8;
  draw(pen);
  const size = Math.min(15, (15 * (pen.width - MARGIN.left - 8)) / pen.measure(title, 15));
  pen.text(title, MARGIN.left, 16 - pen.head, { size, colour: "text" });
  for (const { text, colour, dashes, x, y } of legend) {
    if (colour) pen.path(`M${x} ${y - pen.head}h18`, { stroke: colour, width: 2, dashes });
    pen.text(text, x + (colour ? 24 : 0), y - pen.head, { size: 13, colour: "text" });
  }
  inks.remove();
  const href = URL.createObjectURL(await pen.file());
  const download = `${title.replace(/[^\p{L}\p{N}=.-]+/gu, "_").slice(0, 100)}.${format}`;
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
