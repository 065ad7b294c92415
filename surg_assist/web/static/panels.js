// The panels around the video: time to use, the next instrument, the phase and the triggers.

import { byId, element, onChange, setText } from "/shared/dom.js";
import { clock, describeState, percent, words } from "/static/format.js";

const BLANK = "–";
const EVENTS = { PREPARE: "Prepare", IN_USE: "In use", RELEASED: "Released", CANCEL: "Cancel" };

// Shows `status` in the element `id` unless it is OK.
export function drawCause(id, status) {
  const { title, tone } = describeState(status.state);
  const ok = status.state === "OK";
  byId(id).hidden = ok;
  byId(id).dataset.tone = tone;
  setText(`${id}-title`, ok ? "" : title);
  setText(`${id}-detail`, ok ? "" : status.detail);
}

// The scale runs from now, on the left, to the horizon.
function track(forecast, horizon) {
  const along = (seconds) => `${(100 * seconds) / horizon}%`;
  const expected = element("span", "expected");
  expected.style.left = along(forecast.time_to_use);
  if (!forecast.has_distribution) {
    return element("div", "track", expected);
  }
  const interval = element("span", "interval");
  interval.style.left = along(forecast.time_lower);
  interval.style.width = along(forecast.time_upper - forecast.time_lower);
  return element("div", "track", interval, expected);
}

// Times are capped at the horizon, so one that reaches it means "then or later".
const isCapped = (seconds, horizon) => Math.round(seconds) >= Math.round(horizon);

function capped(seconds, horizon) {
  return isCapped(seconds, horizon) ? `${clock(horizon)}+` : clock(seconds);
}

// Then the expected time is just short of the horizon, and must not read as a countdown.
function isUnexpected(forecast, horizon) {
  return forecast.has_distribution && isCapped(forecast.time_lower, horizon);
}

function spread(forecast, horizon) {
  const doubt = (name, seconds) => element("span", "", `${name} ±${Math.round(seconds)} s`);
  const epistemic = doubt("epistemic", forecast.time_epistemic_std);
  if (!forecast.has_distribution) {
    return element("div", "spread", element("span", "grow"), epistemic);
  }
  const lower = capped(forecast.time_lower, horizon);
  const upper = capped(forecast.time_upper, horizon);
  const range = isUnexpected(forecast, horizon) ? "not expected" : `${lower} to ${upper}`;
  const interval = element("span", "grow", range);
  const aleatoric = doubt("aleatoric", forecast.time_aleatoric_std);
  return element("div", "spread", interval, epistemic, aleatoric);
}

function forecastRow(forecast, horizon) {
  const headline = element("div", "headline");
  headline.append(element("span", "name one-line", words(forecast.instrument)));
  if (forecast.state !== "IDLE") {
    headline.append(element("span", "badge", words(forecast.state)));
  }
  const timeClass = isUnexpected(forecast, horizon) ? "time unexpected" : "time";
  headline.append(element("span", timeClass, capped(forecast.time_to_use, horizon)));
  const parts = [headline, track(forecast, horizon), spread(forecast, horizon)];
  return element("li", forecast.state, ...parts);
}

// Rows keep their places, unless there are too many to see at once: then the soonest come first.
function inShownOrder(forecasts) {
  const mostSeen = 5;
  if (forecasts.length <= mostSeen) {
    return forecasts;
  }
  return [...forecasts].sort((first, second) => first.time_to_use - second.time_to_use);
}

function drawNext(workflow, forecasts) {
  const name = workflow?.next_instrument;
  const forecast = forecasts.find((one) => one.instrument === name);
  setText("next", name ? words(name) : BLANK);
  setText("next-chance", name ? percent(workflow.next_probability) : "");
  setText("next-within", name ? `within ${Math.round(workflow.lead_time)} s` : "");
  byId("next").classList.toggle("unknown", !name);
  byId("next-panel").classList.toggle("preparing", forecast?.state === "PREPARING");
}

function phaseStep(name, index, workflow) {
  const chance = element("progress");
  chance.value = workflow.phase_probabilities[index];
  return element("li", name === workflow.phase ? "current" : "", chance, element("span", "", words(name)));
}

function drawPhase(workflow) {
  const phase = workflow?.phase;
  let note = workflow ? "This model has no phases" : "";
  if (phase) {
    note = `${percent(workflow.phase_probability)} likely, for ${clock(workflow.time_in_phase)}`;
  }
  setText("phase", phase ? words(phase) : BLANK);
  setText("phase-note", note);
  byId("phase").classList.toggle("unknown", !phase);
  const names = workflow?.phase_names ?? [];
  byId("phases").replaceChildren(...names.map((name, index) => phaseStep(name, index, workflow)));
}

function triggerRow(trigger) {
  let note = trigger.reason === "NONE" ? "" : words(trigger.reason).toLowerCase();
  if (trigger.event === "PREPARE") {
    note = percent(trigger.probability);
  }
  return element(
    "li",
    trigger.event,
    element("span", "muted", clock(trigger.time)),
    element("b", "", EVENTS[trigger.event] ?? trigger.event),
    element("span", "one-line", words(trigger.instrument)),
    element("span", "muted", note),
  );
}

// In any state but OK the server sends only the state and its cause, so every panel empties.
export const drawAnticipation = onChange((anticipation) => {
  const { instruments = [], triggers = [], workflow, horizon, history } = anticipation;
  const rows = inShownOrder(instruments).map((forecast) => forecastRow(forecast, horizon));
  byId("forecasts").replaceChildren(...rows);
  byId("forecasts").hidden = !rows.length;
  byId("triggers").replaceChildren(...triggers.map(triggerRow));
  drawCause("forecast-cause", anticipation);
  drawNext(workflow, instruments);
  drawPhase(workflow);
  setText("history", history === undefined ? BLANK : clock(history));
});
