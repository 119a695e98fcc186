// The photo with its boxes: zooming, panning, and what the mouse does to a box.

import { $, colour, element } from './dom.js';
import { area } from './labels.js';

const MARGIN = 16; // screen pixels, as are the next three
const MIN_DRAG = 4;
const MIN_NAMED = 36;
const KEY_STEP = 3;
const MAX_SCALE = 24;
// Each handle's place on the box, as shares of its sides.
const HANDLES = {
  nw: [0, 0], n: [0.5, 0], ne: [1, 0], e: [1, 0.5], se: [1, 1], s: [0.5, 1], sw: [0, 1], w: [0, 0.5],
};

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const inPixels = (lengths) =>
  Object.fromEntries(Object.entries(lengths).map(([name, length]) => [name, `${length}px`]));

export class Stage {
  #node = $('stage');
  #photo = null;
  #scene = { boxes: [] };
  #scale = 1;
  #origin = [0, 0];
  #isWhole = true;
  #drag = null;

  // `onDraw` gets the box that was changed, or null for a new one, and its corners.
  constructor({ onSelect, onDraw, onUnreadable }) {
    Object.assign(this, { onSelect, onDraw });
    const listen = (name, handle) => this.#node.addEventListener(name, (event) => {
      if (this.#photo) handle(event, this.#onScreen(event));
    }, { passive: false });
    listen('pointerdown', (event, point) => this.#press(event, point));
    listen('pointermove', (event, point) => this.#move(point));
    listen('pointerup', () => this.#release());
    listen('pointercancel', () => this.cancel());
    listen('contextmenu', (event) => event.preventDefault());
    listen('wheel', (event, point) => {
      event.preventDefault();
      const isPinch = event.ctrlKey;
      this.zoom(Math.exp(-clamp(event.deltaY * (isPinch ? 5 : 1), -150, 150) / 400), point);
    });
    $('photo').onerror = onUnreadable;
    new ResizeObserver(() => (this.#isWhole ? this.showWhole() : this.#draw())).observe(this.#node);
  }

  get #frame() {
    return [this.#node.clientWidth, this.#node.clientHeight];
  }

  get #wholeScale() {
    return Math.min(...this.#frame.map((side, axis) => (side - 2 * MARGIN) / this.#photo.size[axis]));
  }

  #onScreen({ clientX, clientY }) {
    const { left, top } = this.#node.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #inPhoto(point) {
    return point.map((at, axis) => (at - this.#origin[axis]) / this.#scale);
  }

  // `scene` has the boxes, the keys of the selected and the current one, and the class for new ones.
  show(photo, scene) {
    const isNew = photo?.id !== this.#photo?.id;
    [this.#photo, this.#scene] = [photo, scene];
    if (!isNew) return this.#draw();
    // The last photo's pixels must not stay under this one's boxes.
    const { onerror } = $('photo');
    const image = element('img', { id: 'photo', alt: '', draggable: false, hidden: !photo, onerror });
    if (photo) image.src = `photos/${photo.id}/screen`;
    $('photo').onerror = null;
    $('photo').replaceWith(image);
    this.#drag = null;
    this.showWhole();
  }

  #centre(point, scale) {
    this.#scale = scale;
    this.#origin = this.#frame.map((side, axis) => side / 2 - point[axis] * scale);
    this.#draw();
  }

  showWhole() {
    this.#isWhole = true;
    if (this.#photo) this.#centre(this.#photo.size.map((side) => side / 2), this.#wholeScale);
    else this.#draw();
  }

  zoom(factor, around = this.#frame.map((side) => side / 2)) {
    if (!this.#photo) return;
    const scale = Math.min(this.#scale * factor, Math.max(MAX_SCALE, this.#wholeScale));
    if (scale <= this.#wholeScale) return this.showWhole();
    this.#origin = this.#inPhoto(around).map((at, axis) => around[axis] - at * scale);
    [this.#scale, this.#isWhole] = [scale, false];
    this.#draw();
  }

  zoomTo([left, top, right, bottom]) {
    const fitting = Math.min(this.#frame[0] / (right - left), this.#frame[1] / (bottom - top));
    this.#isWhole = false;
    const scale = clamp(fitting / 3, this.#wholeScale, MAX_SCALE);
    this.#centre([(left + right) / 2, (top + bottom) / 2], scale);
  }

  // So that no key acts on a box that is out of sight.
  reveal([left, top, right, bottom]) {
    const middle = [(left + right) / 2, (top + bottom) / 2];
    const [first, last] = [[0, 0], this.#frame].map((point) => this.#inPhoto(point));
    if (middle.some((at, axis) => at < first[axis] || at > last[axis])) this.#centre(middle, this.#scale);
  }

  pan(shift) {
    if (this.#isWhole) return;
    this.#origin = this.#origin.map((at, axis) => {
      const middle = this.#frame[axis] / 2;
      return clamp(at + shift[axis], middle - this.#photo.size[axis] * this.#scale, middle);
    });
    this.#draw();
  }

  #tidy([x1, y1, x2, y2]) {
    return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)]
      .map((at, side) => Math.round(clamp(at, 0, this.#photo.size[side % 2]) * 100) / 100);
  }

  #moved(corners, shift) {
    const allowed = shift.map((by, axis) =>
      clamp(by, -corners[axis], this.#photo.size[axis] - corners[axis + 2]));
    return this.#tidy(corners.map((at, side) => at + allowed[side % 2]));
  }

  #resized(corners, handle, shift) {
    const isHeld = (side) => HANDLES[handle][side % 2] === (side < 2 ? 0 : 1);
    return this.#tidy(corners.map((at, side) => at + (isHeld(side) ? shift[side % 2] : 0)));
  }

  #finish(box, corners) {
    if (area(corners) > 0) this.onDraw(box, corners);
  }

  nudge(box, direction, resizes) {
    const shift = direction.map((sign) => (sign * KEY_STEP) / this.#scale);
    const { corners } = box;
    this.#finish(box, resizes ? this.#resized(corners, 'se', shift) : this.#moved(corners, shift));
  }

  // The corners for a box that the keyboard starts.
  get middleBox() {
    const [width, height] = this.#frame;
    const corners = [-40, 40].flatMap((by) => this.#inPhoto([width / 2 + by, height / 2 + by]));
    return this.#tidy(corners);
  }

  #press(event, point) {
    this.#node.setPointerCapture(event.pointerId);
    const pans = event.button > 0 || this.#node.classList.contains('panning');
    const onSelected = event.target.closest('.selected');
    const box = onSelected && this.#scene.boxes.find(({ key }) => key === this.#scene.selected);
    this.#drag = { pans, box, handle: event.target.handle, start: this.#inPhoto(point), last: point };
  }

  #move(point) {
    $('guide-x').style.left = `${point[0]}px`;
    $('guide-y').style.top = `${point[1]}px`;
    const drag = this.#drag;
    if (!drag) return;
    if (drag.pans) {
      this.pan(point.map((at, axis) => at - drag.last[axis]));
      drag.last = point;
      return;
    }
    const end = this.#inPhoto(point);
    const shift = end.map((at, axis) => at - drag.start[axis]);
    if (!drag.corners && Math.hypot(...shift) * this.#scale < MIN_DRAG) return;
    if (!drag.box) drag.corners = this.#tidy([...drag.start, ...end]);
    else if (drag.handle) drag.corners = this.#resized(drag.box.corners, drag.handle, shift);
    else drag.corners = this.#moved(drag.box.corners, shift);
    this.#draw();
  }

  #release() {
    const drag = this.#drag;
    this.cancel();
    if (!drag || drag.pans) return;
    if (drag.corners) {
      const [left, top, right, bottom] = drag.corners;
      const isSlip = !drag.box && Math.min(right - left, bottom - top) * this.#scale < MIN_DRAG;
      if (!isSlip) this.#finish(drag.box, drag.corners);
      return;
    }
    const slack = MIN_DRAG / this.#scale;
    const under = this.#scene.boxes.filter(({ corners }) => drag.start.every((at, axis) =>
      at >= corners[axis] - slack && at <= corners[axis + 2] + slack));
    this.onSelect(under.sort((a, b) => area(a.corners) - area(b.corners))[0]?.key ?? null);
  }

  cancel() {
    this.#drag = null;
    this.#draw();
  }

  #place([left, top, right, bottom]) {
    const [x, y] = this.#origin;
    const scale = this.#scale;
    const size = { width: (right - left) * scale, height: (bottom - top) * scale };
    return { left: x + left * scale, top: y + top * scale, ...size };
  }

  #boxElement(box) {
    const isDragged = this.#drag?.corners && this.#drag.box?.key === box.key;
    const place = this.#place(isDragged ? this.#drag.corners : box.corners);
    const selected = box.key === this.#scene.selected;
    const kinds = {
      box: true, guess: box.isGuess, ignored: box.ignored, selected,
      current: box.key === this.#scene.current, small: place.width < MIN_NAMED, 'at-top': place.top < 18,
    };
    const handles = Object.entries(selected ? HANDLES : {}).map(([handle, [x, y]]) => element('i', {
      className: `handle ${handle}`, handle,
      style: { left: `${100 * x}%`, top: `${100 * y}%`, cursor: `${handle}-resize` },
    }));
    return element('div', {
      className: Object.keys(kinds).filter((kind) => kinds[kind]).join(' '),
      style: { ...inPixels(place), '--colour': colour(box.category) },
    }, box.caption && element('bdi', {}, box.caption), ...handles);
  }

  #draw() {
    if (!this.#photo) return $('boxes').replaceChildren();
    const image = $('photo');
    const place = this.#place([0, 0, ...this.#photo.size]);
    Object.assign(image.style, inPixels(place));
    const isCoarse = image.naturalWidth && image.naturalWidth < this.#photo.size[0];
    const full = `photos/${this.#photo.id}/full`;
    if (isCoarse && !this.#isWhole && image.getAttribute('src') !== full) image.src = full;
    const { corners, box } = this.#drag ?? {};
    const begun = corners && !box ? [{ corners, category: this.#scene.category ?? 0 }] : [];
    $('boxes').replaceChildren(...[...this.#scene.boxes, ...begun].map((one) => this.#boxElement(one)));
  }
}
