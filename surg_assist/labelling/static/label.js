// The labelling page: which frame is shown, and what the buttons and keys do.

import { byId, element, onChange, setText } from "/shared/dom.js";
import { drawAdapting } from "/static/adapting.js";
import { Editor } from "/static/editor.js";
import { Store } from "/static/store.js";

const KEYS = {
  enter: "confirm",
  e: "empty",
  s: "skip",
  z: "undo",
  delete: "delete",
  backspace: "delete",
  arrowleft: "previous",
  arrowright: "next",
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  0: "fit",
};
const STATE_TITLES = {
  proposed: "Not confirmed",
  edited: "Edited: confirm again",
  confirmed: "Confirmed",
  skipped: "Skipped",
};
const ZOOM_STEP = 1.5;

const store = new Store(draw, reportLostEdit);
const editor = new Editor(changeTips);
let current = null;
let framesSeen = 0;
let notice = "";

function stateOf({ tips, label, skipped }) {
  if (skipped) {
    return "skipped";
  }
  if (label === null) {
    return "proposed";
  }
  return JSON.stringify(tips) === JSON.stringify(label) ? "confirmed" : "edited";
}

const states = () => store.frames.map((_, number) => stateOf(store.marks(number)));
const needsWork = (state) => state === "proposed" || state === "edited";

async function loadPicture(number) {
  try {
    const response = await fetch(`/api/frames/${number}/picture`);
    if (!response.ok) {
      throw new Error((await response.json()).error);
    }
    const picture = await createImageBitmap(await response.blob());
    if (number === current) {
      editor.setPicture(picture);
    }
    picture.close();
  } catch (error) {
    notice ||= `Frame ${number + 1} can't be shown: ${error.message}`;
  }
  draw();
}

function goTo(number) {
  if (number in store.frames && (number !== current || !editor.size)) {
    current = number;
    editor.setPicture(null);
    loadPicture(number);
  }
  draw();
}

// The next frame that needs work, going round to the start. With none left, it stays.
function moveOn() {
  const open = states().flatMap((state, number) => (needsWork(state) ? [number] : []));
  goTo(open.find((number) => number > current) ?? open[0] ?? current);
}

function reportLostEdit(number, message) {
  notice = message;
  goTo(number);
}

function changeTips(tips) {
  const isTooMany = tips.length > store.state.most_tips;
  notice = isTooMany ? `A frame can have ${store.state.most_tips} tips at most.` : "";
  if (!isTooMany) {
    store.edit(current, { ...store.marks(current), tips, skipped: false });
  }
  draw();
}

function finish(tips, label, skipped) {
  store.edit(current, { tips, label, skipped });
  moveOn();
}

// A frame wrongly called empty teaches the model to miss, so that takes a key of its own.
function confirmTips() {
  if (editor.tips.length || store.marks(current).label?.length === 0) {
    finish(editor.tips, editor.tips, false);
  } else {
    notice = "No tip is marked. Click on each tip, or press E if the frame shows none.";
    draw();
  }
}

async function startJob(name) {
  notice = (await store.start(name)) ?? "";
  draw();
}

const drawFrameList = onChange(({ all, shown }) => {
  const items = all.map((state, number) => {
    const button = element("button", "", String(number + 1));
    button.dataset.state = state;
    button.title = STATE_TITLES[state];
    button.setAttribute("aria-current", String(number === shown));
    button.onclick = () => goTo(number);
    return element("li", "", button);
  });
  byId("frames").replaceChildren(...items);
  items[shown].scrollIntoView({ block: "nearest" });
});

function drawSaved() {
  const whenWell = store.unsaved.length ? "Saving…" : `Saved in ${store.state?.folder}`;
  setText("saved", store.problem ? "Not connected" : whenWell);
  byId("saved").classList.toggle("failed", Boolean(store.problem));
  setText("notice", notice || store.problem);
  byId("notice").hidden = !(notice || store.problem);
}

function drawFrame(all) {
  const frame = store.frames[current];
  const { tips } = store.marks(current);
  const state = all[current];
  const isEmpty = state === "confirmed" && !tips.length;
  editor.setTips(tips);
  byId("stage").dataset.state = state;
  byId("frame-state").dataset.state = state;
  setText("frame-state", isEmpty ? "Confirmed: no tips" : STATE_TITLES[state]);
  const origin = `${store.state.inputs[frame.input]}, frame ${frame.frame}`;
  setText("frame-name", `${current + 1} of ${all.length} · ${origin}`);
  // A frame can't be confirmed unseen.
  byId("confirm").disabled = !editor.size;
  byId("empty").disabled = !editor.size;
  byId("previous").disabled = current === 0;
  byId("next").disabled = current === all.length - 1;
  byId("undo").disabled = !store.undone.length;
}

function draw() {
  drawSaved();
  const all = states();
  // At the start, and when a round arrives while there is nothing to do, go to the first new work.
  if (all.length > framesSeen) {
    framesSeen = all.length;
    if (current === null || !needsWork(all[current])) {
      goTo(all.some(needsWork) ? all.findIndex(needsWork) : 0);
    }
  }
  if (current === null) {
    return;
  }
  const confirmed = store.frames.filter((_, number) => store.marks(number).label).length;
  setText("confirmed", String(confirmed));
  setText("total", `of ${all.length} frames confirmed`);
  drawFrame(all);
  drawFrameList({ all, shown: current });
  drawAdapting(store.state, confirmed, !all.some(needsWork));
}

const ACTIONS = {
  confirm: confirmTips,
  empty: () => finish([], [], false),
  skip: () => finish(editor.tips, null, true),
  undo: () => goTo(store.undo()),
  delete: () => editor.deleteSelected(),
  previous: () => goTo(current - 1),
  next: () => goTo(current + 1),
  "zoom-in": () => editor.zoomBy(ZOOM_STEP),
  "zoom-out": () => editor.zoomBy(1 / ZOOM_STEP),
  fit: () => editor.fit(),
  adapt: () => startJob("adapt"),
  pick: () => startJob("pick"),
};

function onKey(event) {
  const id = KEYS[event.key.toLowerCase()];
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && id !== "undo");
  const pressesFocusedButton = id === "confirm" && event.target.matches("button");
  if (!id || isBrowsers || pressesFocusedButton) {
    return;
  }
  event.preventDefault();
  // A held key must not confirm frame after frame.
  if (!(event.repeat && ["confirm", "empty", "skip"].includes(id))) {
    byId(id).click();
  }
}

for (const [id, action] of Object.entries(ACTIONS)) {
  byId(id).onclick = () => {
    if (current !== null) {
      notice = "";
      action();
    }
  };
}
document.addEventListener("keydown", onKey);
// A clicked button takes no focus, so that Enter goes on confirming.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest("button")) {
    event.preventDefault();
  }
});
window.addEventListener("beforeunload", (event) => {
  if (store.unsaved.length) {
    event.preventDefault();
  }
});
store.follow();
