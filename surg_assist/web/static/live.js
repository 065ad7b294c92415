// The live page: asks for the newest state, draws it, and asks again.

import { byId, element, onChange, pause, send, setText } from "/shared/dom.js";
import { clock, describeState } from "/static/format.js";
import { drawAnticipation, drawCause } from "/static/panels.js";
import { MAPS, decodePictures, drawVideo } from "/static/video.js";

// The server answers four times a second even when nothing changes.
const LOST_AFTER_MS = 1500;
const RETRY_MS = 500;
const SWITCH_KEYS = { t: "tips", s: "saliency", u: "uncertainty", m: "mask" };
const MISSING_AFTER_MS = 3000;
const MISSING = {
  picture: "Tips arrive, but no picture: view_node needs the same image topic as tip_node",
  mask: "No mask arrives: the general tip model has one, and the compact one hasn't",
};

let playback = null;
const seenAt = {};

const isOn = (layer) => byId(`show-${layer}`).getAttribute("aria-pressed") === "true";

function blankState(state, detail) {
  const status = { state, detail };
  return { view: status, anticipation: status, warnings: [], playback: null };
}

const drawWarnings = onChange((warnings) => {
  byId("warnings").replaceChildren(...warnings.map((warning) => element("li", "", warning)));
});

const drawSpeed = onChange((speed) => {
  byId("speed").value = String(speed);
});

function drawPlayback() {
  byId("playback").hidden = !playback;
  if (playback) {
    setText("position", clock(playback.position));
    setText("pause", playback.paused ? "Play" : "Pause");
    byId("pause").disabled = playback.ended;
    byId("progress").value = playback.progress ?? 0;
    byId("progress").style.visibility = playback.progress === null ? "hidden" : "";
    drawSpeed(playback.speed);
  }
}

// A plain OK means that both the tips and the anticipation are, and are moving.
function overallState({ view, anticipation }) {
  if (view.state === "UNKNOWN" || (view.state === "OK" && anticipation.state !== "OK")) {
    const { title, tone } = describeState(anticipation.state);
    return { title: `Anticipation: ${title}`, tone };
  }
  return describeState(view.state === "OK" && playback?.paused ? "PAUSED" : view.state);
}

function drawHeader(state) {
  const { title, tone } = overallState(state);
  setText("state", title);
  byId("state").dataset.tone = tone;
  setText("source", state.source ?? "");
  setText("model", state.model ?? "");
  const { rate, latency } = playback?.paused ? {} : state.view;
  setText("rate", rate ? rate.toFixed(0) : "–");
  setText("latency", rate ? (1000 * latency).toFixed(0) : "–");
}

// A layer takes a moment to follow its subscription, so only a lasting absence is reported.
function missingLayers(view) {
  const now = performance.now();
  for (const layer of Object.keys(MISSING)) {
    const isMissing = layer === "picture" ? !view.picture : isOn(layer) && !view.maps?.[layer];
    if (view.state !== "OK" || !isMissing) {
      seenAt[layer] = now;
    }
  }
  const lasting = Object.keys(MISSING).filter((layer) => now - seenAt[layer] > MISSING_AFTER_MS);
  return lasting.map((layer) => MISSING[layer]);
}

function draw(state, pictures) {
  playback = state.playback;
  if (playback?.ended && state.view.state === "NO_INPUT") {
    state.view.state = "ENDED";
    state.anticipation.state = "ENDED";
  }
  drawVideo(state.view, pictures, isOn("tips"));
  drawCause("cause", state.view);
  drawAnticipation(state.anticipation);
  drawHeader(state);
  drawPlayback();
  drawWarnings([...state.warnings, ...missingLayers(state.view)]);
}

async function nextState(last) {
  const query = new URLSearchParams({ version: last.version, answered_at: last.answered_at });
  for (const name of Object.keys(MAPS).filter(isOn)) {
    query.append("map", name);
  }
  const signal = AbortSignal.timeout(LOST_AFTER_MS);
  const response = await fetch(`/api/state?${query}`, { signal });
  return response.json();
}

async function follow() {
  const nothingSeen = { version: -1, answered_at: 0 };
  let last = nothingSeen;
  for (;;) {
    // A tab that nobody sees costs nothing, and has no old answer when it is seen again.
    if (document.hidden) {
      draw(blankState("WARMING_UP", "connecting"));
      await pause(RETRY_MS);
      continue;
    }
    try {
      last = await nextState(last);
      draw(last, await decodePictures(last.view));
    } catch (error) {
      console.warn(error);
      draw(blankState("DISCONNECTED", `${location.host} doesn't answer; trying again`));
      last = nothingSeen;
      await pause(RETRY_MS);
    }
  }
}

// The next state shows the effect, or that the server is gone.
const control = (change) => send("POST", "/api/playback", change).catch(console.warn);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) {
    return;
  }
  const layer = SWITCH_KEYS[event.key.toLowerCase()];
  if (layer) {
    byId(`show-${layer}`).click();
  } else if (event.key === " " && playback) {
    event.preventDefault();
    byId("pause").click();
  }
}

for (const layer of Object.values(SWITCH_KEYS)) {
  const button = byId(`show-${layer}`);
  button.onclick = () => button.setAttribute("aria-pressed", String(!isOn(layer)));
}
for (const [name, { colour }] of Object.entries(MAPS)) {
  byId(`show-${name}`).style.setProperty("--layer", `rgb(${colour})`);
}
byId("pause").onclick = () => control({ paused: !playback.paused });
byId("restart").onclick = () => control({ restart: true });
byId("speed").onchange = (event) => control({ speed: Number(event.target.value) });
document.addEventListener("keydown", onKey);
draw(blankState("WARMING_UP", "connecting"));
follow();
