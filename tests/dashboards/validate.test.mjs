import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import Ajv from 'ajv';
// By file, because the package's entry point needs React and a browser.
import { FieldMatcherID } from './node_modules/@grafana/data/dist/esm/transformations/matchers/ids.mjs';
import { DataTransformerID } from './node_modules/@grafana/data/dist/esm/transformations/transformers/ids.mjs';

/** @typedef {Record<string, any>} Json */

const folder = '../../dashboards';
/** @type {(path: string) => Json} */
const read = (path) => JSON.parse(readFileSync(path, 'utf8'));
const MAX_QUERY_LENGTH = 500;
const ajv = new Ajv({ strict: false });
const matchesSchema = ajv.compile(read('node_modules/grafana-schema.json'));
const unitTable = readFileSync('node_modules/@grafana/data/dist/esm/valueFormats/categories.mjs', 'utf8');
const units = new Set([...unitTable.matchAll(/\bid: "([^"]+)"/g)].map((found) => found[1]));
/** The program's kinds of problem. */
const kinds = [...readFileSync('../../src/health/kind.rs', 'utf8').matchAll(/^ +(\w+): (Critical|Warning|Ok), \[/gm)]
  .map(([, name, status]) => ({ name: name.replace(/\B[A-Z]/g, '_$&').toLowerCase(), isCritical: status === 'Critical' }));

/** @type {(value: Json) => string[]} */
const schemaFaults = (value) => (matchesSchema(value) ? [] : [`schema: ${ajv.errorsText(matchesSchema.errors)}`]);

/** An override in the form of the defaults, so that one schema checks both. @type {(override: Json) => Json} */
function asFieldConfig(override) {
  const field = { custom: {} };
  for (const { id, value } of override.properties) {
    if (id.startsWith('custom.')) field.custom[id.slice('custom.'.length)] = value;
    else field[id] = value;
  }
  return field;
}

/** @type {(panel: Json) => Generator<string>} */
function* panelFaults(panel) {
  const { defaults, overrides } = panel.fieldConfig;
  if (!panel.description) yield 'no description';
  if (!defaults.unit) yield 'no unit';
  // Any other unit turns a driver version such as 550.120 into a number.
  if (panel.type === 'table' && defaults.unit !== 'string') yield 'labels are not shown as text';
  for (const field of [defaults, ...overrides.map(asFieldConfig)]) {
    yield* schemaFaults({ field, [panel.type]: { options: panel.options, custom: field.custom ?? {} } });
    if (field.unit && !units.has(field.unit) && !field.unit.startsWith('si:')) yield `unknown unit ${field.unit}`;
  }
  for (const { matcher } of overrides) {
    if (!Object.values(FieldMatcherID).includes(matcher.id)) yield `unknown matcher ${matcher.id}`;
  }
  for (const { id } of panel.transformations ?? []) {
    if (!Object.values(DataTransformerID).includes(id)) yield `unknown transformation ${id}`;
  }
  const source = panel.targets[0].panelId ? '-- Dashboard --' : '${datasource}';
  if ([panel, ...panel.targets].some((part) => part.datasource?.uid !== source)) yield 'fixed data source';
}

/** @type {(a: Json, b: Json) => boolean} */
const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;

/** @type {(dashboard: Json, all: Json[]) => Generator<string>} */
function* faults(dashboard, all) {
  // The Prometheus data source adds these to an annotation; Grafana's core types do not list them.
  const list = dashboard.annotations.list.map(({ expr, step, titleFormat, textFormat, ...core }) => core);
  yield* schemaFaults({ dashboard: { ...dashboard, annotations: { list } } });

  for (const [index, panel] of dashboard.panels.entries()) {
    const earlier = dashboard.panels.slice(0, index);
    if (earlier.some((other) => other.id === panel.id)) yield `${panel.title}: id used twice`;
    if (earlier.some((other) => overlap(other.gridPos, panel.gridPos))) yield `${panel.title}: overlaps another panel`;
    if (panel.type === 'row') continue;
    for (const fault of panelFaults(panel)) yield `${panel.title}: ${fault}`;
    const [{ panelId = panel.id }] = panel.targets;
    if (!dashboard.panels.find(({ id }) => id === panelId)?.targets?.[0].expr) yield `${panel.title}: reads a panel that has no query`;
  }

  const parts = [...dashboard.panels.flatMap(({ targets = [] }) => targets), ...dashboard.annotations.list, ...dashboard.templating.list];
  for (const { query = '', expr = query } of parts) {
    if (expr.length > MAX_QUERY_LENGTH) yield `query too long: ${expr}`;
  }

  /** @type {(board: Json, name: string) => boolean} */
  const declares = (board, name) => board.templating.list.some((variable) => variable.name === name);
  const text = JSON.stringify(dashboard);
  for (const [, name] of text.matchAll(/\$\{?([a-z]\w*)/g)) {
    if (!declares(dashboard, name)) yield `undeclared variable ${name}`;
  }
  for (const [link, uid] of text.matchAll(/"\/d\/([\w-]+)[^"]*/g)) {
    const target = all.find((board) => board.uid === uid);
    const passed = [...link.matchAll(/var-(\w+)=/g)].map((found) => found[1]);
    if (!target || !passed.every((name) => declares(target, name))) yield `broken link ${link}`;
  }
}

const dashboards = readdirSync(folder).filter((name) => name.endsWith('.json')).map((name) => read(`${folder}/${name}`));

test('the uids that bookmarks rely on stay as they are', () => {
  assert.deepEqual(dashboards.map((board) => board.uid).sort(), ['opencl-device', 'opencl-fleet']);
});
for (const dashboard of dashboards) {
  test(`${dashboard.title} is valid`, () => assert.deepEqual([...faults(dashboard, dashboards)], []));
}

/** @type {(uid: string, title: string) => Json} */
const panel = (uid, title) => dashboards.find((board) => board.uid === `opencl-${uid}`).panels.find((one) => one.title === title);

test('the dashboards call critical what the program does', () => {
  const critical = kinds.filter(({ isCritical }) => isCritical).map(({ name }) => name);
  for (const [uid, title, count, more = []] of [
    ['fleet', 'Hosts not ready', 3],
    ['fleet', 'Critical problems', 1],
    ['fleet', 'Warnings', 1, ['passed_through']],
    ['fleet', 'Open problems', 1],
    ['device', 'Critical', 1],
    ['device', 'Warnings', 1, ['passed_through']],
    ['device', 'Problems', 1],
  ]) {
    const lists = JSON.stringify(panel(uid, title)).match(/\w+(\|\w+){3,}/g).map((list) => list.split('|').sort());
    assert.deepEqual(lists, Array(count).fill([...critical, ...more].sort()), title);
  }
});

test('each kind of trouble has a colour of its own, and only the critical ones are red', () => {
  /** @type {(colour: string) => boolean} */
  function isRed(colour) {
    if (!colour.startsWith('#')) return colour.endsWith('red');
    const [red, green, blue] = colour.match(/\w\w/g).map((part) => parseInt(part, 16));
    return red - Math.max(green, blue) > 64 && Math.abs(green - blue) < 32;
  }
  const { overrides } = panel('fleet', 'Trouble over time').fieldConfig;
  const colours = new Map(overrides.map(({ matcher, properties }) => [matcher.options, properties[0].value.fixedColor]));
  assert.deepEqual(
    Object.fromEntries([...colours].map(([name, colour]) => [name, isRed(colour)])),
    Object.fromEntries(kinds.filter(({ name }) => name !== 'passed_through').map(({ name, isCritical }) => [name, isCritical])),
  );
  assert.equal(new Set(colours.values()).size, colours.size);
});

/** What to find in the fleet dashboard, what to put there, and the complaint that must follow. @type {[string, string, RegExp][]} */
const planted = [
  ['"graphTooltip":1', '"graphTooltip":"shared"', /schema/],
  ['"colorMode":"background"', '"colorMode":"backdrop"', /schema/],
  ['"drawStyle"', '"drawstyle"', /schema/],
  ['"custom.width"', '"custom.wide"', /schema/],
  ['"type":"stat"', '"type":"singlestat"', /schema/],
  ['"Bps"', '"bytes/s"', /unknown unit/],
  ['"organize"', '"organise"', /unknown transformation/],
  ['"uid":"${datasource}"},"targets"', '"uid":"abc"},"targets"', /fixed data source/],
  ['$job', '$jobs', /undeclared variable/],
  ['var-instance', 'var-host', /broken link/],
  ['"unit":"string"', '"unit":"none"', /not shown as text/],
  ['"panelId":17', '"panelId":16', /has no query/],
  ['"expr":"', `"expr":"${' '.repeat(MAX_QUERY_LENGTH)}`, /too long/],
  ['"x":5,', '"x":4,', /overlaps/],
];
for (const [good, bad, complaint] of planted) {
  test(`${bad.trim()} is caught`, () => {
    const fleet = JSON.stringify(read(`${folder}/fleet.json`));
    assert.match([...faults(JSON.parse(fleet.replace(good, () => bad)), dashboards)].join('\n'), complaint);
  });
}
