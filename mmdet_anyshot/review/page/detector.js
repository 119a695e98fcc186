// The panel that fits a model and gives its verdict.

import { $, counted, element, fill, say } from './dom.js';

const whole = (figure) => Math.round(figure);

function verdict({ name, verdict: word, advice, ap50, interval, earlier_ap50: earlier }) {
  const figures =
    ap50 !== null &&
    [
      `AP50 ${whole(ap50)}`,
      interval && ` (${interval.map(whole).join(' to ')})`,
      earlier !== null && `, was ${whole(earlier)}`,
    ]
      .filter(Boolean)
      .join('');
  return element(
    'li',
    {},
    element(
      'div',
      {},
      element('bdi', {}, name),
      element('span', { className: `badge ${word}` }, word),
    ),
    figures && element('p', { className: 'quiet' }, figures),
    advice && element('p', { className: 'quiet' }, advice),
  );
}

function introduction(classes, hasLabels, result) {
  if (!classes.length) return 'Name a class first.';
  if (result) return `Fitted on ${counted(result.photos, 'photo')}.`;
  return hasLabels
    ? 'Five complete photos of each class are a good start. You can go on while it fits.'
    : 'A first fit can go by the names alone, and then guesses boxes for you.';
}

export function renderDetector({ classes, fit: { progress, error, result }, notes, frames }) {
  const hasLabels = classes.some(({ boxes, tagged }) => boxes || tagged);
  say('fit-note', introduction(classes, hasLabels, result));
  const findings = new Map(result?.findings.map((found) => [found.category, found]));
  const judged = classes.filter(({ id }) => findings.has(id));
  const rows = judged.map(({ id, name }) => ({ ...findings.get(id), name }));
  fill($('verdicts'), rows, verdict);
  say('fit-error', error);
  $('fit').textContent = hasLabels ? (result ? 'Fit again' : 'Fit') : 'Fit from names';
  $('fit').disabled = !classes.length;
  $('fit-row').hidden = Boolean(progress);
  $('fitting').hidden = !progress;
  if (progress) {
    const [title, done, total] = progress;
    $('fit-stage').textContent = total
      ? `${title}: ${Math.floor((100 * done) / total)}%`
      : `${title}…`;
    if (total) $('fit-progress').value = done / total;
    else $('fit-progress').removeAttribute('value');
  }
  const remarks = [...new Set([...(result?.notes ?? []), ...notes])];
  fill($('notes'), remarks, (remark) => element('li', {}, remark));
  $('notes-box').hidden = !remarks.length;
  $('notes-box').firstElementChild.textContent = counted(remarks.length, 'note');
  $('download-model').hidden = !result;
  $('download-frames').hidden = !frames;
}
