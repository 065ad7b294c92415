// Names and numbers as the live page writes them.

export function words(snakeCase) {
  const spaced = snakeCase.replaceAll("_", " ");
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export function clock(seconds) {
  const whole = Math.round(seconds);
  const twoDigits = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  if (minutes < 60) {
    return `${minutes}:${twoDigits(whole % 60)}`;
  }
  return `${Math.floor(minutes / 60)}:${twoDigits(minutes % 60)}:${twoDigits(whole % 60)}`;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

const STATES = {
  OK: { title: "OK", tone: "good" },
  UNKNOWN: { title: "No video", tone: "quiet" }, // Nothing has ever published tips.
  WARMING_UP: { title: "Warming up", tone: "quiet" },
  INACTIVE: { title: "Inactive", tone: "quiet" },
  ENDED: { title: "Ended", tone: "quiet" },
  PAUSED: { title: "Paused", tone: "caution" },
  NO_VIEW: { title: "No view", tone: "caution" },
  FROZEN: { title: "Picture frozen", tone: "caution" },
  NO_INPUT: { title: "No input", tone: "bad" },
  BAD_INPUT: { title: "Bad input", tone: "bad" },
  FAULT: { title: "Fault", tone: "bad" },
  DISCONNECTED: { title: "Connection lost", tone: "bad" },
};

export const describeState = (state) => STATES[state] ?? { title: state, tone: "bad" };
