// The heat map's state, and what the controls, the pointer and the keys do to it.
"use strict";

class HeatMap {
  view = { rows: everything, columns: everything };
  #earlier = []; // the spans that were zoomed in from
  #anchor = null; // the block where a drag began
  #current = null;

  constructor() {
    this.canvas = byId("map");
    byId("metric").append(...pairMetrics.map(metric => element("option", metric.name)));
    byId("omitted").textContent =
      report.omitted.length === 0
        ? ""
        : `Left out to keep the page small: ${report.omitted.join(", ")}. "toposweep report --all" includes them.`;
    this.#listen();
  }

  // Shows the rows of the finding's nodes, against the expected values.
  showFinding(finding) {
    const spans = finding.nodes.map(name => nodeSpans.get(name)).filter(Boolean);
    const rows = spans.reduce((all, span) => ({
      start: Math.min(all.start, span.start),
      end: Math.max(all.end, span.end),
    }));
    this.chooseFor(finding);
    this.#zoom(rows, finding.scope === "link" ? rows : everything);
    byId("heat").scrollIntoView();
  }

  showNode(name) {
    this.#zoom(nodeSpans.get(name), nodeSpans.get(name));
    byId("heat").scrollIntoView();
  }

  chooseFor(finding) {
    byId("metric").selectedIndex = Math.max(
      0,
      pairMetrics.findIndex(each => each.name === finding.metric),
    );
    this.#choice("scale", "relative").checked = true;
  }

  draw() {
    const { view } = this;
    view.metric = pairMetrics[byId("metric").selectedIndex];
    const relative = this.#choice("scale", "relative");
    relative.disabled = view.metric.expected.every(Number.isNaN);
    this.#choice("scale", "measured").checked ||= relative.disabled;
    view.relative = relative.checked;
    view.statistic = this.#choice("statistic", "median").checked ? "median" : "worst";

    const [rows, columns] = [new Axis(view.rows), new Axis(view.columns)];
    this.blocks = blocksOf(view, rows, columns);
    const scale = view.relative
      ? relativeScale(view.metric)
      : measuredScale(view.metric, this.blocks);
    this.drawing = new Drawing(this.canvas, rows, columns);
    this.drawing.paint(view.metric, this.blocks, scale);
    showScale(scale, this.blocks);
    showTotals(view);
    byId("blocks").hidden = rows.detailed && columns.detailed;
    byId("back").disabled = byId("whole").disabled = this.#earlier.length === 0;
    byId("back").parentElement.hidden = nodeSpans.size === 1;
    byId("hint").textContent = joined(
      [
        "A row sends and a column receives. Point at a block for its values.",
        nodeSpans.size > 1 && `Click or drag to zoom in on the ${report.noun}s.`,
      ],
      " ",
    );
    this.#point(null);
  }

  #choice(name, value) {
    return document.querySelector(`input[name=${name}][value=${value}]`);
  }

  #zoom(rows, columns) {
    const same = (a, b) => a.start === b.start && a.end === b.end;
    if (!same(rows, this.view.rows) || !same(columns, this.view.columns))
      this.#earlier.push({ rows: this.view.rows, columns: this.view.columns });
    Object.assign(this.view, { rows, columns });
    this.draw();
  }

  // To the whole nodes that the blocks from one corner to the other touch.
  #zoomBetween(a, b) {
    const span = ({ parts }, i, j) => ({
      start: nodeAt(parts[Math.min(i, j)].start).start,
      end: nodeAt(parts[Math.max(i, j)].end - 1).end,
    });
    this.#zoom(
      span(this.drawing.rows, a.row, b.row),
      span(this.drawing.columns, a.column, b.column),
    );
  }

  #goBack(steps) {
    Object.assign(this.view, this.#earlier.splice(-steps)[0]);
    this.draw();
  }

  // Outlines a block, or all blocks from the anchor to it, and says what it holds.
  #point(place) {
    const [tip, cursor] = [byId("tip"), byId("cursor")];
    this.#current = place;
    tip.hidden = cursor.hidden = !place;
    if (!place) return;
    const { drawing } = this,
      { row, column } = place,
      corner = this.#anchor ?? place;
    const [left, top] = drawing.box(Math.min(row, corner.row), Math.min(column, corner.column));
    const [right, bottom] = drawing.box(
      Math.max(row, corner.row) + 1,
      Math.max(column, corner.column) + 1,
    );
    Object.assign(cursor.style, {
      left: `${left}px`,
      top: `${top}px`,
      width: `${right - left}px`,
      height: `${bottom - top}px`,
    });
    tip.replaceChildren(
      ...captionOf(
        this.view,
        this.blocks[row][column],
        drawing.rows.parts[row],
        drawing.columns.parts[column],
      ),
    );
    const origin = this.canvas.getBoundingClientRect();
    const within = (wanted, size, limit) => `${Math.max(0, Math.min(wanted, limit - size - 20))}px`;
    tip.style.left = "0";
    tip.style.top = within(origin.top + bottom + 8, tip.offsetHeight, innerHeight);
    tip.style.left = within(origin.left + right + 8, tip.offsetWidth, innerWidth);
  }

  #press(event) {
    const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    const step = steps[event.key],
      place = this.#current;
    if (step) {
      const next = place
        ? { row: place.row + step[0], column: place.column + step[1] }
        : { row: 0, column: 0 };
      if (this.blocks[next.row]?.[next.column]) this.#point(next);
    } else if (event.key === "Enter" && place) {
      this.#zoomBetween(place, place);
    } else if (event.key === "Backspace") {
      this.#goBack(1);
    } else {
      return;
    }
    event.preventDefault();
  }

  #listen() {
    const under = event => this.drawing.blockAt(event.offsetX, event.offsetY);
    const on = (name, action) => this.canvas.addEventListener(name, action);
    on("mousemove", event => this.#point(under(event)));
    on("mousedown", event => {
      this.#anchor = event.button === 0 ? under(event) : null;
    });
    on("mouseup", event => {
      const [from, to] = [this.#anchor, under(event)];
      this.#anchor = null;
      if (from && to) this.#zoomBetween(from, to);
      this.#point(under(event));
    });
    on("mouseleave", () => this.#point((this.#anchor = null)));
    on("keydown", event => this.#press(event));
    byId("heat").addEventListener("change", () => this.draw());
    byId("back").addEventListener("click", () => this.#goBack(1));
    byId("whole").addEventListener("click", () => this.#goBack(this.#earlier.length));
    addEventListener("resize", () => this.draw());
    addEventListener("scroll", () => this.#point(null));
  }
}

const heatMap = pairMetrics.length > 0 && order.length > 1 ? new HeatMap() : null;
byId("heat").hidden = !heatMap;
