// Lines, boxes and text on a canvas with a white ground, in CSS pixels.

const [INK, SOFT, FRAME, CHOSEN, GENE] = ["#1a1a1a", "#5c6470", "#8c8c8c", "#8a00e6", "#0072b2"];
const FONT = "system-ui, sans-serif";

class Pen {
  constructor(canvas, width, height, ratio) {
    Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
    Object.assign(this, { ratio, context: canvas.getContext("2d") });
    this.box(0, 0, canvas.width, canvas.height, "#fff");
    this.context.scale(ratio, ratio);
    this.context.textBaseline = "middle";
  }

  // The line breaks where a point is missing.
  line(points, colour, width = 1, dashes = []) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.setLineDash(dashes);
    context.beginPath();
    points.forEach((point, i) => point && context[points[i - 1] ? "lineTo" : "moveTo"](...point));
    context.stroke();
  }

  box(x, y, width, height, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, width, height);
  }

  text(words, x, y, { align = "left", colour = INK, font = "12px", room } = {}) {
    Object.assign(this.context, { textAlign: align, fillStyle: colour, font: `${font} ${FONT}` });
    this.context.fillText(words, x, y, room);
  }

  measure(words, font = "12px") {
    this.context.font = `${font} ${FONT}`;
    return this.context.measureText(words).width;
  }

  within(x, y, width, height, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(x, y, width, height);
    this.context.clip();
    draw();
    this.context.restore();
  }
}

// Round numbers from `low` to `high`, at most about `count` of them.
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
