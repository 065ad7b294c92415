// The picture, the maps on it, and the tips over both.

import { byId, shape } from "/shared/dom.js";
import { words } from "/static/format.js";

// `gain` turns a map's value into opacity. The uncertainty is a standard deviation, so it is small.
export const MAPS = {
  mask: { colour: [70, 130, 255], gain: 0.55 },
  uncertainty: { colour: [255, 90, 255], gain: 5 },
  saliency: { colour: [170, 255, 60], gain: 1.3 },
};
// None is red, pink or brown, as tissue is.
const ID_COLOURS = ["#4ff0dc", "#ffe14d", "#8fc7ff", "#a6ff6e", "#ffffff", "#cdb4ff"];
const CHI_SQUARE_95 = 5.991;
const MOST_OPACITY = 215;

function decodeJpeg(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) {
    bytes[index] = text.charCodeAt(index);
  }
  return createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
}

// A grey map as one colour that is as opaque as the map is bright.
function tinted(grey, { colour, gain }) {
  const canvas = new OffscreenCanvas(grey.width, grey.height);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(grey, 0, 0);
  const image = context.getImageData(0, 0, grey.width, grey.height);
  for (let index = 0; index < image.data.length; index += 4) {
    image.data[index + 3] = Math.min(image.data[index] * gain, MOST_OPACITY);
    image.data.set(colour, index);
  }
  context.putImageData(image, 0, 0);
  grey.close();
  return canvas;
}

// Decoded ahead of drawing, so that a picture and its tips appear together.
export async function decodePictures(view) {
  const maps = [];
  for (const [name, look] of Object.entries(MAPS)) {
    if (view.maps?.[name]) {
      maps.push(tinted(await decodeJpeg(view.maps[name]), look));
    }
  }
  return { picture: view.picture ? await decodeJpeg(view.picture) : null, maps };
}

// Where the view's region lies on the stage, and how many screen pixels a source pixel takes.
function placement(view) {
  const [regionLeft, regionTop, regionWidth, regionHeight] = view.region;
  const stage = byId("stage").getBoundingClientRect();
  const shownWidth = regionWidth * view.pixel_aspect;
  const scaleY = Math.min(stage.width / shownWidth, stage.height / regionHeight);
  const scaleX = scaleY * view.pixel_aspect;
  const width = regionWidth * scaleX;
  const height = regionHeight * scaleY;
  const left = (stage.width - width) / 2;
  const top = (stage.height - height) / 2;
  // (0, 0) is the centre of the source's first pixel.
  const toScreen = (x, y) => [
    left + (x - regionLeft + 0.5) * scaleX,
    top + (y - regionTop + 0.5) * scaleY,
  ];
  return { left, top, width, height, scaleX, scaleY, toScreen };
}

function drawPicture(view, place, { picture, maps }) {
  const canvas = byId("picture");
  for (const side of ["left", "top", "width", "height"]) {
    canvas.style[side] = `${place[side]}px`;
  }
  const width = picture?.width ?? Math.round(place.width);
  const height = picture?.height ?? Math.round(place.height);
  if (canvas.width !== width || canvas.height !== height) {
    canvas.width = width;
    canvas.height = height;
  }
  const context = canvas.getContext("2d", { alpha: false });
  if (picture) {
    context.drawImage(picture, 0, 0);
    picture.close();
  } else {
    context.fillRect(0, 0, width, height);
  }
  for (const map of maps) {
    const region = view.region.map((value) => (value * map.width) / view.size[0]);
    context.drawImage(map, ...region, 0, 0, width, height);
  }
}

// The 95% ellipse, from the eigenvalues of the covariance in screen pixels.
function ellipse(covariance, place) {
  const xx = covariance[0] * place.scaleX ** 2;
  const xy = covariance[1] * place.scaleX * place.scaleY;
  const yy = covariance[3] * place.scaleY ** 2;
  const mean = (xx + yy) / 2;
  const spread = Math.hypot((xx - yy) / 2, xy);
  const degrees = (Math.atan2(2 * xy, xx - yy) * 90) / Math.PI;
  return shape("ellipse", {
    class: "ellipse",
    rx: Math.sqrt(CHI_SQUARE_95 * (mean + spread)),
    ry: Math.sqrt(CHI_SQUARE_95 * Math.max(mean - spread, 0)),
    transform: `rotate(${degrees})`,
  });
}

// The id and the name. It stands on the side of the tip that has room.
function caption(tip, x, y, place) {
  const doubt = tip.id_confidence < 0.5 ? "?" : "";
  const text = `${tip.id}${doubt} ${words(tip.tool ?? "")}`.trim();
  const gap = place.width / 55;
  const toTheLeft = x > place.left + 0.8 * place.width;
  const below = y < place.top + 0.1 * place.height;
  const attributes = {
    x: toTheLeft ? -gap : gap,
    y: below ? 2 * gap : -gap,
    "text-anchor": toTheLeft ? "end" : "start",
  };
  return shape("text", attributes, text);
}

// A line with a dark edge, which shows on bright tissue as on dark.
function outlined(line) {
  const edge = line.cloneNode();
  edge.setAttribute("class", "edge");
  return [edge, line];
}

function tipMark(tip, place) {
  const [x, y] = place.toScreen(tip.x, tip.y);
  const mark = shape("g", {
    class: tip.measured ? "tip" : "tip predicted",
    color: ID_COLOURS[(tip.id - 1) % ID_COLOURS.length],
    transform: `translate(${x} ${y})`,
  });
  if (tip.has_shaft) {
    const [entryX, entryY] = place.toScreen(tip.entry_x, tip.entry_y);
    mark.append(...outlined(shape("line", { class: "shaft", x2: entryX - x, y2: entryY - y })));
  }
  mark.append(...outlined(ellipse(tip.covariance, place)));
  mark.append(shape("circle", { class: "point", r: 4 }));
  mark.append(caption(tip, x, y, place));
  return mark;
}

export function drawVideo(view, pictures, showTips) {
  const ok = view.state === "OK";
  byId("picture").hidden = !ok;
  if (!ok) {
    byId("picture").width = 0;
    byId("overlay").replaceChildren();
    return;
  }
  const place = placement(view);
  drawPicture(view, place, pictures);
  const tips = showTips ? view.tips : [];
  byId("overlay").replaceChildren(...tips.map((tip) => tipMark(tip, place)));
}
