// What the page knows: the server's status, the open photo, and the edits that can be undone.

import { toast } from './dom.js';
import { inverse, patched } from './labels.js';
import { ask, Outbox } from './outbox.js';

const KEPT_PHOTOS = 200;

export class Store {
  id = null; // of the open photo
  unreadable = '';
  guesses = []; // null while the model is looking
  trouble = '';
  done = [];
  undone = [];
  #photos = new Map();
  #guessed = new Map();
  #edits = 0;

  constructor(status, onChange) {
    Object.assign(this, { status, onChange });
    const onRefused = (error) => {
      toast(`An edit was not saved. ${error.message}`);
      this.status.revision = null; // so that the next poll reads the photo again
    };
    this.outbox = new Outbox(status.workspace, { onChange, onRefused });
  }

  get photo() {
    return this.unreadable ? null : this.#photos.get(this.id) ?? null;
  }

  async #load(id) {
    const [edits, unsent] = [this.#edits, this.outbox.patches(id)];
    const photo = unsent.reduce(patched, await ask('GET', `photos/${id}`));
    if (edits !== this.#edits && this.#photos.has(id)) return; // it may lack the latest edit
    this.#photos.delete(id);
    this.#photos.set(id, photo);
    const [oldest] = this.#photos.keys();
    if (this.#photos.size > KEPT_PHOTOS && oldest !== this.id) this.#photos.delete(oldest);
  }

  async #guess(id) {
    if (!this.status.guesses) return [];
    if (!this.#guessed.has(id)) this.#guessed.set(id, ask('GET', `photos/${id}/guesses`));
    return this.#guessed.get(id);
  }

  async #showGuesses() {
    const { id } = this;
    const guesses = await this.#guess(id).catch((error) => {
      this.#guessed.delete(id);
      if (id === this.id && this.photo) toast(`No guesses. ${error.message}`);
      return [];
    });
    if (id === this.id) this.guesses = guesses;
    this.onChange();
  }

  async open(id) {
    Object.assign(this, { id, unreadable: '', guesses: this.status.guesses ? null : [] });
    history.replaceState(null, '', `#${id}`);
    this.onChange();
    await this.#load(id).catch((error) => {
      if (id === this.id && !this.photo) this.unreadable = error.message;
    });
    this.onChange();
    if (id === this.id) this.#showGuesses();
  }

  // So that these photos open at once. Whatever fails is tried again when they do.
  async prepare(ids) {
    const { id } = this;
    this.prepared = ids.map((one) => Object.assign(new Image(), { src: `photos/${one}/screen` }));
    await Promise.allSettled(ids.map((one) => this.#load(one)));
    for (const one of ids) {
      if (id === this.id) await this.#guess(one).catch(() => this.#guessed.delete(one));
    }
  }

  // Returns whether any labels have changed.
  async poll() {
    if (this.outbox.keys.length || this.outbox.trouble) await this.outbox.flush();
    const before = this.status;
    try {
      [this.status, this.trouble] = [await ask('GET', 'status'), ''];
    } catch (error) {
      this.trouble = error.message;
    }
    const guessedBy = ({ fit, classes }) => `${fit.result?.time} ${classes.map((c) => [c.id, c.name])}`;
    if (guessedBy(before) !== guessedBy(this.status)) {
      this.#guessed.clear();
      if (this.id) this.#showGuesses();
    }
    const changed = before.revision !== this.status.revision;
    if (changed && this.photo) await this.#load(this.id).catch(() => {});
    this.onChange();
    return changed;
  }

  #apply(patch) {
    this.outbox.add(this.id, patch);
    this.#photos.set(this.id, patched(this.photo, patch));
    this.#edits += 1;
    this.onChange();
  }

  // Steps of one `series` in a row, as from a held key, are undone as one.
  edit({ boxes = {}, tags = {} }, series = null) {
    const { id } = this;
    const replay = (patch) => async () => {
      if (id !== this.id) await this.open(id);
      if (id === this.id && this.photo) this.#apply(patch);
    };
    const patch = { boxes, tags };
    const last = this.done.at(-1);
    if (series && last?.series === series) last.redo = replay(patch);
    else this.record({ undo: replay(inverse(this.photo, patch)), redo: replay(patch), series });
    this.#apply(patch);
  }

  record(step) {
    this.done.push(step);
    this.undone = [];
  }

  async #replay(from, to, way) {
    const step = from.pop();
    if (!step) return;
    step.series = null;
    await step[way]();
    to.push(step);
    this.onChange();
  }

  undo() {
    return this.#replay(this.done, this.undone, 'undo');
  }

  redo() {
    return this.#replay(this.undone, this.done, 'redo');
  }

  // A request that must see every edit so far, and that changes the status.
  async command(method, path, content) {
    await this.outbox.flush();
    if (this.outbox.trouble) throw new Error(this.outbox.trouble);
    const answer = await ask(method, path, content);
    await this.poll();
    return answer;
  }
}
