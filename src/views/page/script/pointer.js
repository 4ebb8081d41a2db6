// What the mouse and fingers do on the timeline.
/* global NO_SELECTION, STRIP_HEIGHT, TOP_HEIGHT, address, bisect, blocksWithin, byId, clamp,
   hideTooltip, show, showTooltip */
/* exported TimelinePointer, startSplitter */

const CLICK_SLACK = 4;

class TimelinePointer {
  /**
   * @param {Timeline} timeline
   * @param {Selector} selector
   */
  constructor(timeline, selector) {
    Object.assign(this, { timeline, selector, fingers: new Map(), grip: null });
    Object.assign(timeline.canvas, {
      onpointerdown: (pointer) => this.press(pointer),
      onpointermove: (pointer) => (this.grip ? this.drag(pointer) : this.hover(pointer)),
      onpointerup: (pointer) => this.release(pointer),
      onpointercancel: (pointer) => this.release(pointer),
      ondblclick: (pointer) => this.zoomToBlock(this.targetOf(pointer).block),
      onpointerleave: () => {
        timeline.mouseX = undefined;
        hideTooltip();
      },
    });
    timeline.canvas.addEventListener("wheel", (wheel) => this.turn(wheel), { passive: false });
  }

  /** @param {WheelEvent} wheel */
  turn(wheel) {
    const { timeline } = this;
    const { scroller } = timeline;
    const [across, down] = [wheel.deltaX, wheel.deltaY].map((delta) =>
      delta * (wheel.deltaMode ? 16 : 1));
    if (wheel.shiftKey || Math.abs(across) > Math.abs(down)) {
      timeline.move(timeline.begin + (across || down) / timeline.scale, timeline.length);
    } else if (wheel.ctrlKey || wheel.metaKey || wheel.offsetY < TOP_HEIGHT ||
               scroller.scrollHeight <= scroller.clientHeight) {
      timeline.zoom(Math.exp(clamp(down, -40, 40) / 100), timeline.timeAt(wheel.offsetX));
    } else {
      return;
    }
    hideTooltip();
    wheel.preventDefault();
  }

  /**
   * @param {MouseEvent} pointer
   * @returns {{line?: Line, block?: Block}}
   */
  targetOf({ offsetX, offsetY }) {
    const { timeline } = this;
    const y = offsetY + timeline.scroller.scrollTop;
    const [line] = offsetY < TOP_HEIGHT ? [] : timeline.layout.linesBetween(y, y);
    if (!line || !line.row || offsetX < timeline.gutter) return { line };
    const [blocks, time, reach] = [timeline.blocksOf(line.row), timeline.timeAt(offsetX),
      3 / timeline.scale];
    const near = blocksWithin(blocks, time - reach, time + reach);
    // Near a spike, the spike is what one points at.
    const block = line.row.isPlot
      ? near.sort((a, b) => Math.abs(b.value) - Math.abs(a.value))[0] ||
        blocks[bisect(blocks, (point) => point.begin <= time) - 1]
      : blocksWithin(near, time, time).pop() || near[0];
    return { line, block };
  }

  /** @param {PointerEvent} pointer */
  hover(pointer) {
    const { line, block } = this.targetOf(pointer);
    const isToggle = line && line.nextMode !== undefined;
    this.timeline.mouseX = pointer.offsetX;
    this.timeline.canvas.style.cursor = block || isToggle ? "pointer"
      : pointer.offsetY < TOP_HEIGHT ? "ew-resize" : "";
    if (block && line.row.isPlot) {
      const value = show[line.row.track === "heap" ? "size" : "real"](block.value);
      showTooltip(pointer, [line.label, `${value} at ${show.time(block.begin)}`]);
    } else if (block && block.count > 1) {
      showTooltip(pointer, [
        `${show.count(block.count)} merged, in ${show.duration(block.end - block.begin)}`,
        line.row.track !== "events" &&
          `They fill ${block.busy}% of it. The longest is ${block.name.text}.`,
        this.timeline.source.isLive && "Click to zoom in.",
      ]);
    } else if (block) {
      const length = line.row.track === "events" ? "at"
        : `${show.duration(block.end - block.begin)} from`;
      showTooltip(pointer, [block.name.text, `${length} ${show.time(block.begin)}`, block.name.source]);
    } else if (line && line.label && pointer.offsetX < this.timeline.gutter) {
      showTooltip(pointer, [line.label]);
    } else {
      hideTooltip();
    }
  }

  /** @param {PointerEvent} pointer */
  press(pointer) {
    const { timeline, fingers } = this;
    if (pointer.button) return;
    timeline.canvas.setPointerCapture(pointer.pointerId);
    fingers.set(pointer.pointerId, pointer.offsetX);
    const isAbove = pointer.offsetY < TOP_HEIGHT && pointer.offsetX >= timeline.gutter;
    this.grip = {
      kind: fingers.size > 1 ? "pinch" : isAbove && pointer.offsetY < STRIP_HEIGHT ? "strip"
        : isAbove || pointer.shiftKey ? "stretch" : "pan",
      x: pointer.offsetX,
      y: pointer.clientY + timeline.scroller.scrollTop,
      times: [...fingers.values()].map((x) => timeline.timeAt(x)),
      hasMoved: fingers.size > 1,
    };
    if (this.grip.kind === "strip") this.drag(pointer);
  }

  /** @param {PointerEvent} pointer */
  drag(pointer) {
    const { timeline, grip, fingers } = this;
    const { gutter, width, length, duration, scroller } = timeline;
    const x = pointer.offsetX;
    const rise = grip.y - pointer.clientY - scroller.scrollTop;
    fingers.set(pointer.pointerId, x);
    grip.hasMoved = grip.hasMoved || grip.kind === "strip" ||
      Math.hypot(x - grip.x, rise) > CLICK_SLACK;
    if (!grip.hasMoved) return;
    hideTooltip();
    if (grip.kind === "strip") {
      timeline.move(((x - gutter) / (width - gutter)) * duration - length / 2, length);
    } else if (grip.kind === "stretch") {
      timeline.draggedStretch = [grip.times[0], timeline.timeAt(Math.max(x, gutter))]
        .map((time) => clamp(time, 0, duration)).sort((a, b) => a - b);
      timeline.paintSoon();
    } else if (grip.kind === "pinch" && fingers.size > 1) {
      const [first, second] = fingers.values();
      const scale = Math.abs((second - first) / (grip.times[1] - grip.times[0]));
      if (scale) timeline.move(grip.times[0] - (first - gutter) / scale, (width - gutter) / scale);
    } else if (grip.kind === "pan") {
      timeline.move(grip.times[0] - (x - gutter) / timeline.scale, length);
      scroller.scrollTop += rise;
    }
  }

  /** @param {PointerEvent} pointer */
  release(pointer) {
    const { timeline, grip } = this;
    this.fingers.delete(pointer.pointerId);
    this.grip = null;
    if (timeline.draggedStretch) address.go({ stretch: timeline.draggedStretch });
    else if (grip && !grip.hasMoved && pointer.type === "pointerup") this.click(pointer);
    timeline.draggedStretch = null;
  }

  /** @param {PointerEvent} pointer */
  click(pointer) {
    const { line, block } = this.targetOf(pointer);
    if (block && block.count > 1 && !line.row.isPlot) this.zoomToMerged(block);
    else if (block) this.selector.selectBlock(line.row, block);
    else if (line && line.nextMode !== undefined) {
      address.drift({ open: this.timeline.layout.modesWith(line.group, line.nextMode) });
    } else {
      address.go(pointer.offsetY < TOP_HEIGHT ? { stretch: null } : NO_SELECTION);
    }
  }

  /** @param {Block} block */
  zoomToMerged({ begin, end }) {
    const length = Math.min(Math.max((end - begin) * 12, this.timeline.length / 50),
      this.timeline.length);
    address.go({ view: this.timeline.bounded((begin + end - length) / 2, length) });
  }

  /** @param {Block} [block] */
  zoomToBlock(block) {
    if (block && block.count === 1) {
      address.go({ view: this.timeline.viewAround(block.begin, block.end - block.begin) });
    }
  }
}

function startSplitter() {
  const [splitter, section] = [byId("splitter"), byId("timeline")];
  const resize = (height) => Object.assign(section.style, { height: `${height}px`, maxHeight: "none" });
  splitter.onpointerdown = (pointer) => splitter.setPointerCapture(pointer.pointerId);
  splitter.onpointermove = (pointer) => {
    if (splitter.hasPointerCapture(pointer.pointerId)) {
      resize(pointer.clientY - section.getBoundingClientRect().top);
    }
  };
  splitter.onkeydown = (press) => {
    const step = { ArrowUp: -40, ArrowDown: 40 }[press.key];
    if (!step) return;
    resize(section.offsetHeight + step);
    press.preventDefault();
  };
}
