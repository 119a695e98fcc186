// The photos at the left, and the way from one to the next.

import { $, counted, element, fill, say, toast } from './dom.js';
import { ask } from './outbox.js';

const PREPARED = 2;

export class PhotoList {
  #view = 'next';
  #listed = { items: [], page: 0, start: 0, total: 0 };
  #seen = new Set();
  #trail = []; // the photos before the open one, and `#ahead` those that Back has left
  #ahead = [];
  #asked = 0;

  constructor(store) {
    this.store = store;
    for (const button of $('views').children) {
      button.onclick = () => {
        this.#view = button.dataset.view;
        this.refresh({ page: 0 });
      };
    }
    $('search').oninput = () => this.refresh({ page: 0 });
    $('earlier').onclick = () => this.refresh({ page: this.#listed.page - 1 });
    $('later').onclick = () => this.refresh({ page: this.#listed.page + 1 });
  }

  get #isQueue() {
    return this.#view === 'next';
  }

  // The photos that come after the open one.
  get #following() {
    const { items, after } = this.#listed;
    const ids = items.map(({ id }) => id);
    if (this.#isQueue) return ids.filter((id) => !this.#seen.has(id) && id !== this.store.id);
    return [...ids, after].filter(Boolean).slice(ids.indexOf(this.store.id) + 1);
  }

  async refresh({ page = this.#listed.page, follow = false } = {}) {
    const asked = ++this.#asked;
    const listed = await ask('POST', 'list', {
      view: this.#view, search: $('search').value, page, follow,
      current: this.store.id, skipped: [...this.#seen],
    }).catch(() => this.#listed); // the status says so if the server is gone
    if (asked !== this.#asked) return;
    if (listed.page !== this.#listed.page) $('list').scrollTop = 0;
    this.#listed = listed;
    this.store.onChange();
    this.store.prepare(this.#following.slice(0, PREPARED));
  }

  // The queue holds still while a photo is open, so that the next one is ready.
  labelsChanged() {
    if (!this.#isQueue) this.refresh();
  }

  async #show(id) {
    this.#seen.add(id);
    await this.store.open(id);
    await this.store.outbox.flush();
    await this.refresh(this.#isQueue ? { page: 0 } : { follow: true });
    $('list').querySelector('[aria-current="true"]')?.scrollIntoView({ block: 'nearest' });
  }

  go(id) {
    if (this.store.id && id !== this.store.id) this.#trail.push(this.store.id);
    if (this.#ahead.pop() !== id) this.#ahead = [];
    return this.#show(id);
  }

  async start() {
    await this.refresh();
    const remembered = /^#(\w+)$/.exec(location.hash)?.[1];
    if (!remembered && !this.#listed.total) {
      this.#view = 'all';
      await this.refresh();
    }
    await this.go(remembered ?? this.#following[0]);
  }

  async next() {
    const best = () => (this.#isQueue && this.#ahead.at(-1)) || this.#following[0];
    if (!best() && this.#isQueue) {
      await this.store.outbox.flush();
      await this.refresh({ page: 0 });
      if (!best()) this.#seen.clear(); // round again, through those that were skipped
    }
    if (best()) await this.go(best());
    else toast(this.#isQueue ? 'No other photo is left to do.' : 'That was the last photo of this list.');
  }

  previous() {
    const { items, before } = this.#listed;
    const ids = items.map(({ id }) => id);
    const id = this.#isQueue ? this.#trail.pop() : [before, ...ids][ids.indexOf(this.store.id)];
    if (!id) return;
    if (this.#isQueue) this.#ahead.push(this.store.id);
    return this.#show(id);
  }

  #note() {
    const { left, error } = this.store.status.survey;
    if (!this.#listed.total) {
      if ($('search').value) return 'No photo has that in its name.';
      return this.#isQueue ? 'No other photo is left to do.' : 'Photos appear here once they have a tag or a box.';
    }
    if (!this.#isQueue) return '';
    if (error) return `In no special order. ${error}`;
    return left > 10 ? `Looking through ${counted(left, 'more photo')} for those that teach most.` : 'Those that teach most come first.';
  }

  render() {
    const { items, start, total, before, after } = this.#listed;
    for (const button of $('views').children) button.ariaPressed = button.dataset.view === this.#view;
    say('list-note', this.#note());
    fill($('list'), items, ({ id, name, boxes, complete }) => element(
      'button', { className: 'thumbnail', title: name, photo: id, onclick: () => this.go(id) },
      element('img', { loading: 'lazy', fetchPriority: 'low', alt: '', src: `photos/${id}/thumbnail` }),
      element('bdi', {}, name.split('/').at(-1)),
      (complete || boxes) && element('span', { className: complete ? 'badge good' : 'badge' }, `${complete ? '✓ ' : ''}${boxes || ''}`),
    ));
    for (const button of $('list').children) button.ariaCurrent = button.photo === this.store.id;
    $('pager').hidden = !before && !after;
    $('range').textContent = `${start + 1}–${start + items.length} of ${total.toLocaleString('en')}`;
    [$('earlier').disabled, $('later').disabled] = [!before, !after];
  }
}
