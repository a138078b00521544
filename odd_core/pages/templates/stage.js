/** A picture that can be zoomed and moved with the wheel, a drag, two fingers or keys. */
class Stage {
  static LARGEST_SCALE = 16;
  /** Called after each change of view. */
  onmove = () => {};
  /** While it is set, a drag draws a box, which it is given. */
  ondraw = null;

  constructor(root) {
    this.root = root;
    this.pointers = new Map();
    root.addEventListener("wheel", event => {
      event.preventDefault();
      const lines = event.deltaMode ? 30 : 1, speed = event.ctrlKey ? 100 : 400;  // A trackpad's pinch comes with Ctrl.
      this.zoom(Math.exp(-event.deltaY * lines / speed), this.pointAt(event));
    }, { passive: false });
    root.ondblclick = event => this.zoom(2, this.pointAt(event));
    root.onpointerdown = event => this.press(event);
    root.onpointermove = event => this.drag(event);
    root.onpointerup = root.onpointercancel = event => this.release(event);
    new ResizeObserver(() => this.scene && root.clientWidth && this.layOut()).observe(root);
  }

  /** Show an element that stands for `width` by `height` pixels, close to the box `subject` if there is one. */
  show(scene, width, height, subject = null) {
    Object.assign(this, { scene, width, height, subject, sketch: null });
    this.root.replaceChildren(scene);
    this.fit(Boolean(subject));
  }

  get wholeScale() { return Math.min(this.root.clientWidth / this.width, this.root.clientHeight / this.height); }

  /** The part of the picture that is in view, and what lies beside it. */
  get view() {
    const width = this.root.clientWidth / this.scale, height = this.root.clientHeight / this.scale;
    return [this.x - width / 2, this.y - height / 2, width, height];
  }

  fit(toSubject) {
    const [x, y, width, height] = toSubject && this.subject || [0, 0, this.width, this.height];
    const fitting = Math.min(this.root.clientWidth / width, this.root.clientHeight / height);
    Object.assign(this, { x: x + width / 2, y: y + height / 2, scale: toSubject ? Math.min(0.55 * fitting, 4) : 0 });
    this.layOut();
  }

  toggle() { this.fit(this.scale <= this.wholeScale); }

  zoom(factor, [x, y] = [this.x, this.y]) {
    const scale = clamp(this.scale * factor, this.wholeScale, Math.max(Stage.LARGEST_SCALE, this.wholeScale));
    const kept = this.scale / scale;
    Object.assign(this, { x: x + (this.x - x) * kept, y: y + (this.y - y) * kept, scale });
    this.layOut();
  }

  layOut() {
    this.scale = Math.max(this.scale, this.wholeScale);
    const [, , across, down] = this.view;
    const within = (centre, seen, whole) => seen >= whole ? whole / 2 : clamp(centre, seen / 2, whole - seen / 2);
    this.x = within(this.x, across, this.width);
    this.y = within(this.y, down, this.height);
    placed(this.scene, [0, 0, this.width, this.height], this.view);
    this.onmove();
  }

  pointAt(event) {
    const { left, top } = this.root.getBoundingClientRect(), [x, y] = this.view;
    return [x + (event.clientX - left) / this.scale, y + (event.clientY - top) / this.scale];
  }

  press(event) {
    if (event.button) return;
    this.root.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, event);
    this.dropSketch();
    if (this.ondraw && this.pointers.size === 1) {
      this.sketch = { start: this.pointAt(event), shape: this.scene.appendChild(element("div", { className: "sketch" })) };
    }
  }

  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    this.pointers.set(event.pointerId, event);
    if (this.sketch) {
      const corners = [...this.sketch.start, ...this.pointAt(event)];
      this.sketch.box = bounds(corners.map((value, i) => Math.round(clamp(value, 0, i % 2 ? this.height : this.width))));
      placed(this.sketch.shape, this.sketch.box, [0, 0, this.width, this.height]);
      return;
    }
    this.x -= (event.clientX - last.clientX) / this.scale / this.pointers.size;
    this.y -= (event.clientY - last.clientY) / this.scale / this.pointers.size;
    const other = [...this.pointers.values()].find(pointer => pointer !== event);
    const apart = pointer => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
    other ? this.zoom(apart(event) / apart(last), this.pointAt(other)) : this.layOut();
  }

  release(event) {
    if (!this.pointers.delete(event.pointerId)) return;
    const box = this.sketch?.box, isSlip = !box || Math.min(box[2], box[3]) * this.scale < 6;
    isSlip || event.type !== "pointerup" ? this.dropSketch() : this.ondraw?.(box);
  }

  dropSketch() {
    this.sketch?.shape.remove();
    this.sketch = null;
  }

  /** What each key does. Shift with an arrow moves the picture. */
  get keys() {
    const move = (across, down) => () => {
      this.x += across * 80 / this.scale;
      this.y += down * 80 / this.scale;
      this.layOut();
    };
    return {
      "+": () => this.zoom(1.5), "=": () => this.zoom(1.5), "-": () => this.zoom(1 / 1.5), f: () => this.toggle(),
      ShiftArrowLeft: move(-1, 0), ShiftArrowRight: move(1, 0), ShiftArrowUp: move(0, -1), ShiftArrowDown: move(0, 1),
    };
  }
}
