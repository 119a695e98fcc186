// Making elements. Text always goes in as text: nothing on this page is parsed as HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, { style = {}, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) made.style.setProperty(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

const shown = new WeakMap();

// Children that would be the same stay, and so does the keyboard's place among them.
export function fill(parent, data, build) {
  const signature = JSON.stringify(data);
  if (shown.get(parent) === signature) return;
  shown.set(parent, signature);
  const buttons = () => [...parent.querySelectorAll('button')];
  const focused = buttons().indexOf(document.activeElement);
  parent.replaceChildren(...data.map(build));
  buttons()[focused]?.focus();
}

export function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
  $(id).hidden = !text;
}

let fading;

export function toast(text) {
  say('toast', text);
  clearTimeout(fading);
  fading = setTimeout(() => say('toast', ''), 5000);
}

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString('en')} ${count === 1 ? one : many}`;

// Steps of the golden angle keep neighbouring classes far apart.
export const colour = (id) => `oklch(0.8 0.16 ${(id * 137.5 + 20) % 360})`;
