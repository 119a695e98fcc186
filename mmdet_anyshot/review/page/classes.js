// The list of classes: naming them, choosing one, and tagging the open photo.

import { $, colour, counted, element, fill, say } from './dom.js';
import { objects, shows } from './labels.js';

const TAGS = { yes: 'Yes', no: 'No', unknown: '?' };

const asText = ({ name, description }) => (description ? `${name}: ${description}` : name);

export class ClassPanel {
  constructor(store, editor) {
    Object.assign(this, { store, editor });
    $('cancel-class').onclick = () => $('class-dialog').close();
    $('add-class').onsubmit = async (event) => {
      event.preventDefault();
      const text = $('new-class').value;
      $('new-class').value = '';
      const names = text.includes(': ') ? [text] : text.split(',');
      for (const name of names.filter((one) => one.trim())) await this.#add(name);
    };
  }

  #removal(id) {
    return {
      remove: () => this.store.command('DELETE', `classes/${id}`),
      restore: () => this.store.command('POST', `classes/${id}/restore`),
    };
  }

  async #add(text) {
    const { id } = await this.store.command('POST', 'classes', { text });
    const { remove, restore } = this.#removal(id);
    this.store.record({ undo: remove, redo: restore });
    this.store.onChange();
  }

  #change(category) {
    const perform = async (step) => {
      try {
        await step.redo();
        this.store.record(step);
        $('class-dialog').close();
        $('stage').focus();
        this.store.onChange();
      } catch (error) {
        say('class-error', error.message);
      }
    };
    const naming = (text) => () => this.store.command('PUT', `classes/${category.id}`, { text });
    const { remove, restore } = this.#removal(category.id);
    $('class-text').value = asText(category);
    $('class-form').onsubmit = (event) => {
      event.preventDefault();
      perform({ undo: naming(asText(category)), redo: naming($('class-text').value) });
    };
    const lost = [
      category.boxes && counted(category.boxes, 'box', 'boxes'),
      category.tagged && counted(category.tagged, 'tag'),
    ].filter(Boolean).join(' and ');
    $('remove-class').textContent = lost ? `Remove, with its ${lost}` : 'Remove';
    $('remove-class').onclick = () => perform({ undo: restore, redo: remove });
    say('class-error', '');
    $('class-dialog').showModal();
  }

  #row(row, place) {
    const { id, name, boxes, chosen, tag, boxed } = row;
    return element(
      'li', { className: 'class', style: { '--colour': colour(id) } },
      element(
        'button', { className: 'choose', title: asText(row), ariaPressed: chosen, onclick: () => this.editor.choose(id) },
        element('span', { className: 'swatch' }, place < 9 && `${place + 1}`),
        element('bdi', { className: 'name' }, name),
        boxes && element('span', { className: 'quiet', title: 'Boxes in all photos' }, `${boxes}`),
      ),
      element('button', { className: 'change', ariaLabel: `Change ${name}`, onclick: () => this.#change(row) }, 'Change'),
      element('button', {
        className: `tag ${tag}`, ariaLabel: `${name} in this photo: ${tag}`, disabled: boxed,
        onclick: () => this.editor.cycleTag(id),
      }, TAGS[tag]),
    );
  }

  render() {
    const { photo, status: { classes } } = this.store;
    const boxed = new Set(photo ? objects(photo).map((box) => box.category) : []);
    const rows = classes.map((category) => ({
      ...category,
      chosen: category.id === this.editor.category,
      tag: photo ? shows(photo, category.id) : 'unknown',
      boxed: boxed.has(category.id),
    }));
    fill($('classes'), rows, (row, place) => this.#row(row, place));
    $('no-classes').hidden = classes.length > 0;
    $('tags-title').hidden = !classes.length;
  }
}
