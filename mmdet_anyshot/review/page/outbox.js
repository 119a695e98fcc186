// Talking to the server. An edit stays in the browser's storage until the server has saved it.

export async function ask(method, path, content) {
  const request = { method, headers: { 'Content-Type': 'application/json' } };
  const response = await fetch(`api/${path}`, { ...request, body: JSON.stringify(content) })
    .catch(() => Promise.reject(new Error('anyshot review does not answer. Is it still running?')));
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

const NEVER_ACCEPTED = [404, 413, 422];

// Tabs share it, so one that opens after a crash sends what another left.
export class Outbox {
  trouble = '';
  #count = 0;
  #tab = crypto.randomUUID();

  constructor(workspace, { onChange, onRefused }) {
    Object.assign(this, { prefix: `anyshot ${workspace} `, onChange, onRefused });
  }

  get keys() {
    return Object.keys(localStorage).filter((key) => key.startsWith(this.prefix)).sort();
  }

  patches(photo) {
    const edits = this.keys.map((key) => JSON.parse(localStorage.getItem(key)));
    return edits.filter((edit) => edit?.photo === photo).map((edit) => edit.patch);
  }

  add(photo, patch) {
    const order = `${Date.now()} ${String(this.#count++).padStart(9, '0')} ${this.#tab}`;
    localStorage.setItem(this.prefix + order, JSON.stringify({ photo, patch }));
    this.flush();
  }

  async flush() {
    await navigator.locks.request(this.prefix, async () => {
      for (let key; (key = this.keys[0]); localStorage.removeItem(key)) {
        const edit = JSON.parse(localStorage.getItem(key));
        try {
          if (edit) await ask('PATCH', `photos/${edit.photo}`, edit.patch);
        } catch (error) {
          if (!NEVER_ACCEPTED.includes(error.status)) return void (this.trouble = error.message);
          this.onRefused(error);
        }
      }
      this.trouble = '';
    });
    this.onChange();
  }
}
