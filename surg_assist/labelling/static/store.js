// The frames as this tab shows them, and getting each edit to the server.
//
// An edit shows at once and is saved in order. If saving fails, the frame goes back to what is on
// disk, so the page never goes on showing a label that isn't there.

import { pause, send } from "/shared/dom.js";

const REFRESH_MS = 1000;
const GONE = "surg-assist label isn't running. Start it again; everything saved so far is kept.";

export class Store {
  // `changed()` asks for a redraw, and `failed(number, message)` reports an edit that was lost.
  constructor(changed, failed) {
    this.changed = changed;
    this.failed = failed;
    this.state = null;
    this.frames = []; // As the server has them.
    this.unsaved = []; // Edits in the order that they were made, each a frame's number and marks.
    this.undone = []; // What each edit replaced, likewise.
    this.problem = "";
  }

  marks(number) {
    const edit = this.unsaved.findLast((one) => one.number === number);
    return (edit ?? this.frames[number]).marks;
  }

  edit(number, marks) {
    const before = this.marks(number);
    if (JSON.stringify(before) !== JSON.stringify(marks)) {
      this.undone.push({ number, marks: before });
      this.#queue({ number, marks });
    }
  }

  // Returns the number of the frame that was put back, if there was one.
  undo() {
    const edit = this.undone.pop();
    if (edit) {
      this.#queue(edit);
    }
    return edit?.number;
  }

  #queue(edit) {
    this.unsaved.push(edit);
    if (this.unsaved.length === 1) {
      this.saving = this.#saveAll();
    }
    this.changed();
  }

  // Undoing past someone else's change would overwrite it.
  #forget(number) {
    this.unsaved = this.unsaved.filter((one) => one.number !== number);
    this.undone = this.undone.filter((one) => one.number !== number);
  }

  // Returns why the edit wasn't saved, or nothing.
  async #save({ number, marks }) {
    try {
      const revision = this.frames[number].revision;
      const response = await send("PUT", `/api/frames/${number}`, { revision, marks });
      const answer = await response.json();
      if (response.status === 409) {
        this.frames[number] = answer;
        return "it was changed in another tab, and that version is shown now.";
      }
      if (!response.ok) {
        return answer.error;
      }
      this.frames[number] = answer;
    } catch {
      this.problem = GONE;
      return GONE;
    }
  }

  async #saveAll() {
    while (this.unsaved.length) {
      const edit = this.unsaved[0];
      const failure = await this.#save(edit);
      if (failure) {
        this.#forget(edit.number);
        this.failed(edit.number, `Frame ${edit.number + 1} was not saved: ${failure}`);
      } else {
        this.unsaved.shift();
      }
      this.changed();
    }
  }

  #take(state) {
    // Another folder is served on this port now, and no edit of this one's may reach it.
    if (this.state && this.state.folder !== state.folder) {
      location.reload();
      return;
    }
    this.state = state;
    state.frames.forEach((frame, number) => {
      const isNewer = frame.revision > (this.frames[number]?.revision ?? -1);
      if (isNewer && !this.unsaved.some((one) => one.number === number)) {
        this.#forget(number);
        this.frames[number] = frame;
      }
    });
  }

  // Starts a job once every edit is saved. Returns why it didn't start, or nothing.
  async start(job) {
    await this.saving;
    try {
      const answer = await (await send("POST", `/api/${job}`)).json();
      if (answer.error) {
        return answer.error;
      }
      this.#take(answer);
      this.changed();
    } catch {
      return GONE;
    }
  }

  // Keeps up with other tabs, and with the jobs.
  async follow() {
    for (;;) {
      try {
        const response = await fetch("/api/state", { signal: AbortSignal.timeout(10000) });
        this.#take(await response.json());
        this.problem = "";
      } catch {
        this.problem = GONE;
      }
      this.changed();
      await pause(REFRESH_MS);
    }
  }
}
