// The middle of the page: what can be done to the open photo.

import { $, counted, say, toast } from './dom.js';
import * as labels from './labels.js';
import { Stage } from './stage.js';

const PAN_STEP = 80; // screen pixels

export class Editor {
  #selected = null;
  #chosen = null;
  #shown = null;

  constructor(store) {
    this.store = store;
    $('min-score').value = store.status.min_score;
    $('min-score').oninput = () => store.onChange();
    this.stage = new Stage({
      onSelect: (key) => this.select(key),
      onDraw: (box, corners) => this.#draw(box, { corners }),
      onUnreadable: async ({ target }) => {
        const { id } = store;
        const answer = await fetch(target.src).catch(() => null);
        if (id !== store.id || !answer || answer.ok) return;
        store.unreadable = await answer.text();
        store.onChange();
      },
    });
  }

  get #classes() {
    return this.store.status.classes;
  }

  // The class that a new box gets.
  get category() {
    return (this.#classes.find(({ id }) => id === this.#chosen) ?? this.#classes[0])?.id;
  }

  get #guesses() {
    const { photo, guesses } = this.store;
    return photo ? labels.openGuesses(photo, guesses ?? [], $('min-score').valueAsNumber) : [];
  }

  get #boxes() {
    return this.store.photo ? [...labels.objects(this.store.photo), ...this.#guesses] : [];
  }

  get #selection() {
    return this.#boxes.find(({ key }) => key === this.#selected);
  }

  // The box that A, X and Z act on.
  get #current() {
    return this.#selection ?? this.#guesses[0];
  }

  select(key) {
    this.#selected = key;
    this.store.onChange();
  }

  cycle(step) {
    const boxes = this.#boxes.sort((a, b) => a.corners[0] - b.corners[0]);
    const place = boxes.findIndex(({ key }) => key === this.#selected);
    const box = boxes.at((Math.max(place, step > 0 ? -1 : 0) + step) % boxes.length);
    if (!box) return;
    this.select(box.key);
    this.stage.reveal(box.corners);
  }

  #needsClass() {
    if (this.#classes.length) return false;
    toast('Name a class first.');
    $('new-class').focus();
    return true;
  }

  // A box drawn by mouse stays unselected, so that choosing the next class does not rename it.
  #draw(old, changes, { selects = Boolean(old), byKey = false } = {}) {
    if (!this.store.photo || this.#needsClass()) return;
    const whole = old ? changes : { ...changes, category: this.category };
    const [key, patch] = labels.drawing(this.store.photo, old, whole);
    this.#selected = selects ? key : null;
    this.store.edit(patch, byKey && key === old?.key ? key : null);
  }

  addBox() {
    const corners = this.store.photo && this.stage.middleBox;
    if (corners && labels.area(corners) > 0) this.#draw(null, { corners }, { selects: true });
  }

  arrow(direction, resizes) {
    const box = this.#selection;
    if (!box) return this.stage.pan(direction.map((sign) => -sign * PAN_STEP));
    const corners = this.stage.nudged(box.corners, direction, resizes);
    if (labels.area(corners) > 0) this.#draw(box, { corners }, { byKey: true });
  }

  zoomToBox() {
    if (this.#current) this.stage.zoomTo(this.#current.corners);
  }

  choose(category) {
    this.#chosen = category;
    const box = this.#selection;
    if (box && box.category !== category) this.#draw(box, { category });
    this.store.onChange();
  }

  cycleTag(category) {
    const { photo } = this.store;
    if (!photo || labels.objects(photo).some((box) => box.category === category)) return;
    const following = { unknown: 'present', yes: 'absent', no: null };
    this.store.edit({ tags: { [category]: following[labels.shows(photo, category)] } });
  }

  #decide(patch) {
    this.#selected = null;
    this.store.edit(patch);
    if (this.#current) this.stage.reveal(this.#current.corners);
  }

  accept() {
    if (this.#current?.isGuess) this.#decide(labels.deciding([this.#current], 'model-labelled'));
  }

  remove() {
    if (this.#current) this.#decide(labels.removing(this.#current));
  }

  decideAll(provenance) {
    if (this.#guesses.length) this.#decide(labels.deciding(this.#guesses, provenance));
  }

  // Returns whether the photo is now complete.
  complete() {
    const { photo } = this.store;
    if (!photo || this.#needsClass()) return false;
    // Someone who takes the guesses for boxes would else teach that these objects are background.
    if (this.#guesses.length) {
      toast(
        'Some guesses are still open. Accept them all with Shift+A, or reject them with Shift+X.',
      );
      return false;
    }
    if (!labels.isComplete(photo, this.#classes))
      this.store.edit(labels.marking(this.#classes, 'complete'));
    return true;
  }

  reopen() {
    const { photo } = this.store;
    if (photo && labels.isComplete(photo, this.#classes))
      this.store.edit(labels.marking(this.#classes, null));
  }

  #hint(complete) {
    if (!this.store.photo || !this.#classes.length || complete) return '';
    if (this.#selection) return 'Drag to adjust. A number changes its class.';
    return labels.objects(this.store.photo).length
      ? 'Complete it once every object has its box.'
      : 'Drag to draw a box.';
  }

  render() {
    if (this.#shown !== this.store.id) [this.#shown, this.#selected] = [this.store.id, null];
    const { photo, status, unreadable, guesses: found } = this.store;
    const names = new Map(this.#classes.map(({ id, name }) => [id, name]));
    const caption = (box) =>
      names.get(box.category) + (box.isGuess ? ` ${Math.round(100 * box.score)}%` : '');
    const boxes = this.#boxes.filter((box) => names.has(box.category));
    this.stage.show(photo, {
      boxes: boxes.map((box) => ({ ...box, caption: caption(box) })),
      selected: this.#selected,
      current: this.#current?.key ?? null,
      category: this.category,
    });
    const complete = Boolean(photo) && labels.isComplete(photo, this.#classes);
    const open = boxes.filter((box) => box.isGuess).length;
    const welcome = names.size
      ? ''
      : 'Start by naming what to find, on the right. Then drag a box around each such object.';
    say('notice', unreadable || welcome);
    $('name').textContent = photo?.name ?? '';
    $('hint').textContent = this.#hint(complete);
    $('state').hidden = $('reopen').hidden = !complete;
    $('complete').disabled = !photo || !names.size;
    const tally = found ? counted(open, 'guess', 'guesses') : 'Looking…';
    $('guess-count').textContent = status.guesses ? tally : 'No model';
    $('min-score').disabled = !status.guesses;
    for (const id of ['accept', 'reject']) $(id).disabled = !this.#current?.isGuess;
    for (const id of ['accept-all', 'reject-all']) $(id).disabled = !open;
    $('min-score-shown').value = `${Math.round(100 * $('min-score').value)}%`;
  }
}
