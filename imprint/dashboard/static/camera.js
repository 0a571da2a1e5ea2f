// Zooming and panning an SVG, by wheel, drag, pinch and keyboard.
const LEAST_SCALE = 0.15;
const MOST_SCALE = 8;
const MARGIN = 30;

/** The range of the values, without those far beyond their quartiles. */
export function span(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [0.25, 0.75].map((share) => sorted[Math.round((sorted.length - 1) * share)]);
  const reach = 1.5 * (high - low) + 100;
  const kept = sorted.filter((value) => value >= low - reach && value <= high + reach);
  return [kept[0], kept.at(-1)];
}

export class Camera {
  constructor(svg, world, onZoom) {
    Object.assign(this, { svg, world, onZoom, x: 0, y: 0, scale: 1 });
    this.#listen();
  }

  /** Show these points, but for outliers. */
  fit(points) {
    const [[left, right], [top, bottom]] = [span(points.map(({ x }) => x)), span(points.map(({ y }) => y))];
    const { width, height } = this.svg.getBoundingClientRect();
    const scale = Math.min(width / (right - left + 2 * MARGIN), height / (bottom - top + 2 * MARGIN), 2.2);
    this.#move(width / 2 - (scale * (left + right)) / 2, height / 2 - (scale * (top + bottom)) / 2, scale);
  }

  /** Around a point of the window, or else the middle. */
  zoom(factor, around) {
    const box = this.svg.getBoundingClientRect();
    const [x, y] = around ? [around.x - box.x, around.y - box.y] : [box.width / 2, box.height / 2];
    const scale = Math.min(Math.max(this.scale * factor, LEAST_SCALE), MOST_SCALE);
    this.#move(x - ((x - this.x) * scale) / this.scale, y - ((y - this.y) * scale) / this.scale, scale);
  }

  centre({ x, y }) {
    const { width, height } = this.svg.getBoundingClientRect();
    this.#move(width / 2 - x * this.scale, height / 2 - y * this.scale, this.scale);
  }

  pan(dx, dy) {
    this.#move(this.x + dx, this.y + dy, this.scale);
  }

  #move(x, y, scale) {
    const zoomed = scale !== this.scale;
    Object.assign(this, { x, y, scale });
    this.world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.svg.style.setProperty("--scale", scale);
    if (zoomed) this.onZoom();
  }

  #listen() {
    const { svg } = this;
    const pointers = new Map();
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    let dragged = 0;
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event);
    }, { passive: false });
    svg.addEventListener("pointerdown", (event) => {
      if (event.button === 0) pointers.set(event.pointerId, event);
      dragged = 0;
    });
    addEventListener("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const other = [...pointers.values()].find((pointer) => pointer !== last);
      pointers.set(event.pointerId, event);
      dragged += distance(event, last);
      if (other) this.zoom(distance(event, other) / (distance(last, other) || 1), other);
      else this.pan(event.x - last.x, event.y - last.y);
    });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
    svg.addEventListener("click", (event) => dragged > 4 && event.preventDefault());
    svg.addEventListener("dragstart", (event) => event.preventDefault());
    svg.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [50, 0], ArrowRight: [-50, 0], ArrowUp: [0, 50], ArrowDown: [0, -50] }[event.key];
      const factor = { "+": 1.4, "=": 1.4, "-": 1 / 1.4 }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
      event.preventDefault();
      if (step) this.pan(...step);
      else this.zoom(factor);
    });
  }
}
