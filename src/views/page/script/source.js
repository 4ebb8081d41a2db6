// Where the data comes from: the file itself, or `sillage ui`. Both answer the same questions, in
// the forms that texts.c, events.c and overview.c write. Times are nanoseconds from the start.
/* global bisect, hasWords, compileFilter, totalsOfStretch */
/* exported nameOf, readFindings, FileSource, ServerSource */

const EVENTS_IN_ANSWER = 200;
const BLOCK_FLAGS = { isUnfinished: 1, isAmbiguous: 2, isApart: 4 };

/**
 * @typedef {{text: string, source: string}} Name one object for each name and source
 * @typedef {{begin: number, end: number, count: number, reach: number, name?: Name, busy?: number,
 *            value?: number, isUnfinished?: boolean, isAmbiguous?: boolean, isApart?: boolean}} Block
 *   A slice, `count` merged ones, or a counter's point. `reach` is the latest end up to it.
 * @typedef {{begin: number, end: number, resolution: number, blocks: Map<Row, Block[]>}} Picture
 * @typedef {{name: string, type: string, value: string}} Field
 * @typedef {{time: number, thread: number, name: string, role: string, fields: Field[],
 *            contexts: Field[], call?: string, link?: string, stack?: string[][]}} TraceEvent
 * @typedef {{thread: number, begin?: number, length?: number}} Instance
 */

const knownNames = new Map();

/**
 * @param {string} text
 * @param {string} [source]
 * @returns {Name}
 */
function nameOf(text, source = "") {
  const key = JSON.stringify([text, source]);
  if (!knownNames.has(key)) knownNames.set(key, { text, source });
  return knownNames.get(key);
}

/** @param {{names: string[][]}} answer */
function readNames(answer) {
  return answer.names.map((pair) => nameOf(...pair));
}

/**
 * @param {number[]} numbers three for each point or five for each block, which starts with how
 *   long after the last one it begins
 * @param {Name[]} names
 * @param {boolean} arePoints
 * @returns {Block[]}
 */
function readBlocks(numbers, names, arePoints) {
  const blocks = [];
  for (let i = 0, begin = 0, reach = -Infinity; i < numbers.length; i += arePoints ? 3 : 5) {
    const count = numbers[i + 1];
    begin += numbers[i];
    if (arePoints) {
      blocks.push({ begin, end: begin, reach: begin, count, value: numbers[i + 2] });
      continue;
    }
    const [end, last] = [begin + numbers[i + 2], numbers[i + 4]];
    reach = Math.max(reach, end);
    const busy = count > 1 ? last : 100;
    const block = { begin, end, reach, count, name: names[numbers[i + 3]], busy };
    if (count === 1 && last) {
      for (const [flag, bit] of Object.entries(BLOCK_FLAGS)) block[flag] = Boolean(last & bit);
    }
    blocks.push(block);
  }
  return blocks;
}

/**
 * @param {?Array} encoded
 * @param {object[]} shapes
 * @returns {?TraceEvent}
 */
function readEvent(encoded, shapes) {
  if (!encoded) return null;
  const [time, thread, shape, values, extras] = encoded;
  const event = { ...shapes[shape], time, thread, fields: [], contexts: [], ...extras };
  shapes[shape].fields.forEach(([name, type, isContext], i) =>
    (isContext ? event.contexts : event.fields).push({ name, type, value: values[i] }));
  return event;
}

/**
 * @param {Array} list
 * @param {object[]} shapes
 * @returns {TraceEvent[]}
 */
function readEvents(list, shapes) {
  return list.map((encoded) => readEvent(encoded, shapes)).filter(Boolean);
}

/**
 * @param {?number[]} encoded
 * @returns {?Instance}
 */
function readInstance(encoded) {
  return encoded && { thread: encoded[0], begin: encoded[1], length: encoded[2] };
}

/** @param {object} answer the tables, trees and histograms of a trace or of a stretch */
function readFindings(answer) {
  const names = readNames(answer);
  const readRow = ([cells, name, instance]) =>
    ({ cells, name: names[name], instance: readInstance(instance) });
  const readTree = ({ title, unit, total, threshold, nodes }) => {
    const path = [{ name: nameOf("all"), total, depth: 0, parent: null, children: [] }];
    for (const [depth, name, calls, nodeTotal, self] of nodes) {
      const parent = path[depth - 1];
      path[depth] = { name: names[name], calls, total: nodeTotal, self, depth, parent, children: [] };
      parent.children.push(path[depth]);
    }
    return { key: title, title, unit, threshold, root: path[0] };
  };
  const readHistogram = (histogram) => ({
    ...histogram,
    name: names[histogram.name],
    bars: histogram.bars.map(([least, count, example]) =>
      ({ least, count, example: readInstance(example) })),
    slowest: histogram.slowest.map(([instance, fields]) => ({ ...readInstance(instance), fields })),
  });
  return {
    caveats: answer.caveats,
    tables: answer.tables.map((table) => ({ ...table, rows: table.rows.map(readRow) })),
    trees: answer.trees.map(readTree),
    histograms: answer.histograms.map(readHistogram),
    histogramCount: answer.histogramCount,
  };
}

class FileSource {
  /** @param {object} data as page.c writes it */
  constructor(data) {
    this.data = data;
    this.isLive = false;
    this.names = readNames(data);
    this.log = readEvents(data.log, data.shapes);
    this.calls = new Map(data.calls.map(([row, begin, ...halves]) => [`${row} ${begin}`, halves]));
    this.blocks = new Map();
  }

  async overview() {
    return this.data;
  }

  /**
   * It has one picture, whatever is asked for.
   * @param {Row[]} rows
   * @returns {Promise<Picture>}
   */
  async picture(rows) {
    for (const row of rows.filter((other) => !this.blocks.has(other))) {
      this.blocks.set(row, readBlocks(this.data.blocks[row.number] || [], this.names, row.isPlot));
    }
    return { begin: -Infinity, end: Infinity, resolution: 0, blocks: this.blocks };
  }

  /** @param {{begin: number, end: number, words: string, filter: string, skip?: number}} search */
  async events({ begin, end, words, filter, skip = 0 }) {
    const passes = filter ? compileFilter(filter) : () => true;
    const textOf = (event) => [event.name, event.call, this.labelOfThread(event.thread),
      ...event.fields.map(({ name, value }) => `${name} = ${value}`)].join(" ");
    const found = this.log.filter((event) => event.time >= begin && event.time <= end &&
      passes(event) && (!words || hasWords(textOf(event), words)));
    const next = skip + EVENTS_IN_ANSWER;
    return { events: found.slice(skip, next), next: next < found.length ? { skip: next } : null };
  }

  /** @param {{row: ?Row, thread: number, begin: number, end: number, name: string}} slice */
  async details({ row, thread, begin, end, name }) {
    const halves = (row && name && this.calls.get(`${row.number} ${begin}`)) || [];
    const [first, last] = halves.map((half) => readEvent(half, this.data.shapes));
    const within = this.log.slice(bisect(this.log, ({ time }) => time < begin),
      bisect(this.log, ({ time }) => time <= end)).filter((event) => event.thread === thread);
    const links = new Set([first, ...within.filter(({ role }) => role === "flow" || !name)]
      .map((event) => event && event.link).filter(Boolean));
    return {
      begin: first,
      end: last,
      marks: name ? [] : within,
      linked: this.log.filter((event) => links.has(event.link)),
    };
  }

  /**
   * @param {number} begin
   * @param {number} end
   * @param {Row[]} rows
   */
  async stretch(begin, end, rows) {
    return totalsOfStretch(begin, end, rows, (await this.picture(rows)).blocks);
  }
}

class ServerSource {
  constructor() {
    this.isLive = true;
    this.latest = new Map();
  }

  /**
   * A question takes the place of the last in its lane, whose promise then never settles.
   * @param {string} path
   * @param {object} parameters
   * @param {string} [lane]
   */
  async ask(path, parameters, lane) {
    const controller = new AbortController();
    this.cancel(lane);
    if (lane) this.latest.set(lane, controller);
    const address = `${path}?${new URLSearchParams(parameters)}`.replace(/\+/g, "%20");
    const answer = await fetch(address, { signal: controller.signal })
      .then(async (response) => (response.ok ? response.json() : { error: await response.text() }))
      .catch(() => ({ error: "`sillage ui` does not answer", remedy: "Is it still running?" }));
    if (controller.signal.aborted) return new Promise(() => {});
    if (answer.error) throw new Error([answer.error, answer.remedy].filter(Boolean).join("\n"));
    return answer;
  }

  /** @param {string} lane */
  cancel(lane) {
    if (this.latest.has(lane)) this.latest.get(lane).abort();
  }

  overview() {
    return this.ask("overview", {});
  }

  /**
   * @param {Row[]} rows
   * @param {number} begin
   * @param {number} end
   * @param {number} resolution
   * @returns {Promise<Picture>}
   */
  async picture(rows, begin, end, resolution) {
    const extent = { begin: Math.floor(begin), end: Math.ceil(end),
      resolution: Math.floor(resolution) };
    const answer = await this.ask("view", { ...extent, rows: rows.map((row) => row.number).join("_") });
    const names = readNames(answer);
    const blocksOf = (row) => readBlocks(answer.blocks[row.number] || [], names, row.isPlot);
    return { ...extent, blocks: new Map(rows.map((row) => [row, blocksOf(row)])) };
  }

  /** @param {object} search as for a file, and with what `next` had */
  async events(search) {
    const { events, shapes, next } = await this.ask("events", search, "events");
    return { events: readEvents(events, shapes), next };
  }

  /** @param {{thread: number, begin: number, end: number, name: string}} slice */
  async details({ thread, begin, end, name }) {
    const answer = await this.ask("details", { thread, begin, end, name }, "details");
    return {
      begin: readEvent(answer.begin, answer.shapes),
      end: readEvent(answer.end, answer.shapes),
      marks: readEvents(answer.marks, answer.shapes),
      linked: readEvents(answer.linked, answer.shapes),
    };
  }

  /**
   * @param {number} begin
   * @param {number} end
   */
  async stretch(begin, end) {
    return readFindings(await this.ask("stretch", { begin, end }, "stretch"));
  }
}
