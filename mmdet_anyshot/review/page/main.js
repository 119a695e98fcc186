// Wires the parts of the page to each other, and to its buttons and keys.

import { ClassPanel } from './classes.js';
import { renderDetector } from './detector.js';
import { $, counted, say, toast } from './dom.js';
import { Editor } from './editor.js';
import { PhotoList } from './list.js';
import { ask } from './outbox.js';
import { Store } from './store.js';

const POLL_MS = 1000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

addEventListener('unhandledrejection', ({ reason }) => toast(reason.message));
addEventListener('error', ({ message }) => toast(message));

const store = new Store(await ask('GET', 'status'), render);
const editor = new Editor(store);
const list = new PhotoList(store);
const classes = new ClassPanel(store, editor);

function render() {
  const { status, outbox } = store;
  const unsent = outbox.keys.length;
  const trouble = store.trouble || outbox.trouble;
  const waiting = unsent
    ? ` This browser keeps ${counted(unsent, 'edit')} until saving works again.`
    : '';
  document.title = `${status.title} – anyshot review`;
  say('title', status.title);
  say(
    'tally',
    `${status.complete.toLocaleString('en')} of ${counted(status.photos, 'photo')} complete`,
  );
  say('saved', unsent ? (trouble ? 'Not saved yet' : 'Saving…') : 'Saved');
  say('trouble', trouble && trouble + waiting);
  say('folder', status.folder.split(/[/\\]/).at(-1));
  $('folder').title = status.folder;
  [$('undo').disabled, $('redo').disabled] = [!store.done.length, !store.undone.length];
  for (const part of [editor, list, classes]) part.render();
  renderDetector(status);
}

// By the id of its button, if it has one: its keys, and what it does.
const ACTIONS = {
  undo: ['ctrl+z', () => store.undo()],
  redo: ['ctrl+shift+z ctrl+y', () => store.redo()],
  help: ['? shift+?', () => $('help-dialog').showModal()],
  'zoom-in': ['+ shift++ =', () => editor.stage.zoom(1.5)],
  'zoom-out': ['-', () => editor.stage.zoom(1 / 1.5)],
  'zoom-fit': ['0', () => editor.stage.showWhole()],
  'zoom-to-box': ['z', () => editor.zoomToBox()],
  accept: ['a', () => editor.accept()],
  reject: ['x delete backspace', () => editor.remove()],
  'accept-all': ['shift+a', () => editor.decideAll('model-labelled')],
  'reject-all': ['shift+x', () => editor.decideAll('rejected')],
  previous: ['p', () => list.previous()],
  next: ['n', () => list.next()],
  complete: ['enter', () => editor.complete() && list.next()],
  reopen: ['u', () => editor.reopen()],
  'new-box': ['b', () => editor.addBox()],
  'following-box': ['j', () => editor.cycle(1)],
  'preceding-box': ['k', () => editor.cycle(-1)],
  'hide-names': ['h', () => $('stage').classList.toggle('nameless')],
  fit: ['', () => store.command('POST', 'fit', { effort: $('effort').value })],
  stop: ['', () => store.command('DELETE', 'fit')],
};

for (const [id, [, act]] of Object.entries(ACTIONS)) $(id)?.addEventListener('click', act);

function actionOf(event) {
  const { key, code, shiftKey } = event;
  const withControl = event.ctrlKey || event.metaKey;
  const pressed = `${withControl ? 'ctrl+' : ''}${shiftKey ? 'shift+' : ''}${key.toLowerCase()}`;
  if (!withControl) {
    const category = store.status.classes[/^(?:Digit|Numpad)([1-9])$/.exec(code)?.[1] - 1];
    if (category)
      return () => (shiftKey ? editor.cycleTag(category.id) : editor.choose(category.id));
    if (key in ARROWS) return () => editor.arrow(ARROWS[key], shiftKey);
    if (key === ' ') return () => $('stage').classList.add('panning');
  }
  return Object.values(ACTIONS).find(([keys]) => keys.split(' ').includes(pressed))?.[1];
}

addEventListener('keydown', (event) => {
  const { key, target } = event;
  if (document.querySelector('dialog[open]') || event.altKey) return;
  if (key === 'Escape') {
    $('stage').focus();
    editor.stage.cancel();
    return editor.select(null);
  }
  const presses = ['Enter', ' '].includes(key) && target.matches('button, a, summary');
  const isTyped = target.matches('input, select') && (target.type !== 'range' || key in ARROWS);
  const act = !presses && !isTyped && actionOf(event);
  if (!act) return;
  event.preventDefault();
  if (!(event.repeat && key === 'Enter')) act(); // held, it would mark unseen photos as empty
});
addEventListener('keyup', ({ key }) => key === ' ' && $('stage').classList.remove('panning'));
addEventListener('blur', () => $('stage').classList.remove('panning'));
// After a click on a button, Enter is still for the photo.
addEventListener(
  'click',
  ({ detail, target }) => {
    if (detail && target.closest('button, a, summary') && !target.closest('dialog'))
      $('stage').focus();
  },
  { capture: true },
);
$('effort').onchange = () => $('stage').focus();
addEventListener('beforeunload', (event) => store.outbox.trouble && event.preventDefault());

async function keepPolling() {
  const surveying = store.status.survey.left;
  if (await store.poll()) list.labelsChanged();
  if (surveying > 10 && store.status.survey.left <= 10) list.refresh();
  setTimeout(keepPolling, POLL_MS);
}

render();
(store.status.classes.length ? $('stage') : $('new-class')).focus();
await store.outbox.flush();
await list.start();
keepPolling();
