// The picture with its tips: zooming, panning, and adding, moving and deleting with the pointer.

import { byId, shape } from "/shared/dom.js";

const GRAB_RADIUS = 12; // Screen pixels, as is the next.
const DRAG_AFTER = 4;
const MOST_ZOOM = 32;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Editor {
  // `commit(tips)` is called when the user has changed the tips.
  constructor(commit) {
    this.commit = commit;
    this.stage = byId("stage");
    this.canvas = byId("picture");
    this.size = null; // The picture's width and height; null while there is none.
    this.tips = [];
    this.selected = null;
    this.gesture = null;
    this.stage.onpointerdown = (event) => this.#press(event);
    this.stage.onpointermove = (event) => this.#move(event);
    this.stage.onpointerup = () => this.#release();
    this.stage.onpointercancel = () => (this.gesture = null);
    this.stage.oncontextmenu = (event) => event.preventDefault();
    this.stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.draw()).observe(this.stage);
  }

  // Nothing can be edited without a picture, so no click lands on a frame that isn't seen.
  setPicture(picture) {
    this.size = picture && [picture.width, picture.height];
    this.canvas.width = picture?.width ?? 0;
    this.canvas.height = picture?.height ?? 0;
    if (picture) {
      this.canvas.getContext("2d").drawImage(picture, 0, 0);
    }
    this.selected = null;
    this.gesture = null;
    this.fit();
  }

  // Tips that changed under a drag, as by an undo or in another tab, end the drag.
  setTips(tips) {
    if (JSON.stringify(tips) !== JSON.stringify(this.tips)) {
      this.tips = tips;
      this.selected = null;
      this.gesture = null;
      this.draw();
    }
  }

  fit() {
    this.zoom = 1;
    this.centre = this.size?.map((side) => (side - 1) / 2); // The source pixel in the middle.
    this.draw();
  }

  // Screen pixels for each of the source's.
  get #scale() {
    const { width, height } = this.stage.getBoundingClientRect();
    return this.zoom * Math.min(width / this.size[0], height / this.size[1]);
  }

  get #middle() {
    const { width, height } = this.stage.getBoundingClientRect();
    return [width / 2, height / 2];
  }

  #toStage(point) {
    return point.map((value, axis) => this.#middle[axis] + (value - this.centre[axis]) * this.#scale);
  }

  #toSource(place) {
    return place.map((value, axis) => this.centre[axis] + (value - this.#middle[axis]) / this.#scale);
  }

  #placeOf(event) {
    const { left, top } = this.stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #intoPicture(point) {
    const inside = point.map((value, axis) => clamp(value, 0, this.size[axis] - 1));
    return inside.map((value) => Math.round(100 * value) / 100);
  }

  #isOnPicture(point) {
    return point.every((value, axis) => value >= -0.5 && value <= this.size[axis] - 0.5);
  }

  // Moves the picture so that the source's `point` lies at the stage's `place`.
  #pin(point, place) {
    const centre = point.map((value, axis) => value - (place[axis] - this.#middle[axis]) / this.#scale);
    this.centre = centre.map((value, axis) => clamp(value, 0, this.size[axis] - 1));
    this.draw();
  }

  // By default about the selected tip, or else the middle.
  zoomBy(factor, place) {
    if (!this.size) {
      return;
    }
    place ??= this.selected === null ? this.#middle : this.#toStage(this.tips[this.selected]);
    const point = this.#toSource(place);
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    if (this.zoom === 1) {
      this.fit();
    } else {
      this.#pin(point, place);
    }
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : 40 * event.deltaY;
    this.zoomBy(2 ** (-pixels / 300), this.#placeOf(event));
  }

  #tipAt([x, y]) {
    const places = this.tips.map((tip) => this.#toStage(tip));
    const distances = places.map(([tipX, tipY]) => Math.hypot(tipX - x, tipY - y));
    const nearest = Math.min(...distances);
    return nearest <= GRAB_RADIUS ? distances.indexOf(nearest) : null;
  }

  #change(tips, selected) {
    this.tips = tips;
    this.selected = selected;
    this.draw();
    this.commit(tips);
  }

  deleteSelected() {
    if (this.selected !== null) {
      this.gesture = null;
      this.#change(this.tips.toSpliced(this.selected, 1), null);
    }
  }

  #press(event) {
    if (!this.size) {
      return;
    }
    const place = this.#placeOf(event);
    this.selected = this.#tipAt(place);
    if (event.button === 2) {
      this.deleteSelected();
    } else {
      const adds = event.button === 0 && this.selected === null;
      this.gesture = { place, point: this.#toSource(place), adds, dragging: false, tip: null };
      this.stage.setPointerCapture(event.pointerId);
    }
    this.draw();
  }

  #move(event) {
    const gesture = this.gesture;
    if (!gesture) {
      return;
    }
    const place = this.#placeOf(event);
    const travelled = Math.hypot(place[0] - gesture.place[0], place[1] - gesture.place[1]);
    gesture.dragging ||= travelled > DRAG_AFTER;
    if (gesture.dragging && this.selected !== null) {
      gesture.tip = this.#intoPicture(this.#toSource(place));
      this.draw();
    } else if (gesture.dragging && this.zoom > 1) {
      this.#pin(gesture.point, place);
    }
  }

  #release() {
    const gesture = this.gesture;
    this.gesture = null;
    if (gesture?.tip) {
      this.#change(this.tips.with(this.selected, gesture.tip), this.selected);
    } else if (gesture?.adds && !gesture.dragging && this.#isOnPicture(gesture.point)) {
      this.#change([...this.tips, this.#intoPicture(gesture.point)], this.tips.length);
    }
  }

  #mark(tip, index) {
    const isSelected = index === this.selected;
    const [x, y] = this.#toStage((isSelected && this.gesture?.tip) || tip);
    return shape(
      "g",
      { class: isSelected ? "tip selected" : "tip", transform: `translate(${x} ${y})` },
      shape("circle", { class: "halo", r: GRAB_RADIUS }),
      shape("circle", { class: "ring", r: GRAB_RADIUS }),
      shape("circle", { class: "centre", r: 2.5 }),
    );
  }

  draw() {
    byId("delete").disabled = this.selected === null;
    if (!this.size) {
      byId("marks").replaceChildren();
      return;
    }
    // A tip's coordinates count from the centre of the first pixel, so its corner is at -0.5.
    const [left, top] = this.#toStage([-0.5, -0.5]);
    this.canvas.style.transform = `translate(${left}px, ${top}px) scale(${this.#scale})`;
    this.canvas.classList.toggle("magnified", this.#scale > 8);
    byId("marks").replaceChildren(...this.tips.map((tip, index) => this.#mark(tip, index)));
  }
}
