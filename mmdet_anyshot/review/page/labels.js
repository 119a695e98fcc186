// A photo's labels, and patches to them. A patch has boxes and tags by key; null takes one away.

const SAME_OBJECT = 0.5; // IoU of boxes of one class
const SAME_PLACE = 0.7; // of any classes

const mapped = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

const merged = (old, changes) =>
  Object.fromEntries(Object.entries({ ...old, ...changes }).filter(([, value]) => value !== null));

export const patched = (photo, { boxes, tags }) =>
  ({ ...photo, boxes: merged(photo.boxes, boxes), tags: merged(photo.tags, tags) });

export const inverse = (photo, patch) =>
  mapped(patch, (changes, part) => mapped(changes, (_, key) => photo[part][key] ?? null));

const keyed = (photo) => Object.entries(photo.boxes).map(([key, box]) => ({ ...box, key }));

export const objects = (photo) => keyed(photo).filter((box) => box.provenance !== 'rejected');

export const area = ([left, top, right, bottom]) =>
  Math.max(right - left, 0) * Math.max(bottom - top, 0);

function overlap(first, second) {
  const shared = area(first.map((at, side) => (side < 2 ? Math.max : Math.min)(at, second[side])));
  return shared / (area(first) + area(second) - shared);
}

function answers(box, guess) {
  const iou = overlap(box.corners, guess.corners);
  if (box.category === guess.category) return iou > SAME_OBJECT;
  return box.provenance !== 'rejected' && iou > SAME_PLACE;
}

// The guesses that neither a person nor a better guess has answered.
export function openGuesses(photo, guesses, minScore) {
  const known = keyed(photo);
  const settled = (guess) => ['absent', 'complete'].includes(photo.tags[guess.category]);
  for (const guess of guesses) {
    if (guess.score < minScore || settled(guess) || known.some((box) => answers(box, guess))) continue;
    known.push({ ...guess, key: `guess ${guess.category} ${guess.corners}`, isGuess: true });
  }
  return known.filter((box) => box.isGuess);
}

// 'yes', 'no' or 'unknown': whether the photo shows the class.
export function shows(photo, id) {
  if (photo.tags[id] === 'present' || objects(photo).some((box) => box.category === id)) return 'yes';
  return photo.tags[id] ? 'no' : 'unknown';
}

export const isComplete = (photo, classes) => classes.length > 0 && classes.every(({ id }) =>
  photo.tags[id] === 'complete' || (photo.tags[id] && shows(photo, id) === 'no'));

export const marking = (classes, tag) =>
  ({ tags: Object.fromEntries(classes.map(({ id }) => [id, tag])) });

export const deciding = (guesses, provenance) => ({
  boxes: Object.fromEntries(
    guesses.map(({ key, category, corners }) => [key, { category, corners, provenance }])),
});

// What a model put there is remembered as rejected, or it would be guessed again.
const isModels = (box) => box.isGuess || box.provenance === 'model-labelled';

export const removing = (box) =>
  (isModels(box) ? deciding([box], 'rejected') : { boxes: { [box.key]: null } });

// A new box, or `old` with another class or other corners. Returns its key and the patch.
export function drawing(photo, old, { category = old.category, corners = old.corners }) {
  const key = old && !isModels(old) ? old.key : crypto.randomUUID();
  const outlines = corners === old?.corners ? old.outlines : []; // they fit only the old box
  const box = { category, corners, provenance: 'drawn', ignored: old?.ignored, outlines };
  return [key, {
    boxes: { ...(old && removing(old).boxes), [key]: box },
    tags: photo.tags[category] === 'absent' ? { [category]: null } : {},
  }];
}
