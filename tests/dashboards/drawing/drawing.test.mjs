// What a reader sees of the dashboards. That of release 0.1.0 is drawn too, to show that the checks find its faults.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { startBrowser } from './browser.mjs';
import { query } from './datasource.mjs';
import { startDemo } from './demo.mjs';

/** @typedef {Record<string, any>} Json */

const HOUR = 3600;
const PULLED = '0000:1b:00.0';
const [folder, ...programs] = process.argv.slice(2);
const boards = Object.fromEntries(
  Object.entries({ fleet: 'dashboards/fleet', device: 'dashboards/device', released: 'tests/fixtures/release-0.1.0/fleet' })
    .map(([name, path]) => [name, JSON.parse(readFileSync(`../../../${path}.json`, 'utf8'))]),
);

const demo = await startDemo(programs);
const browser = await startBrowser(folder);
const recent = { start: demo.start, end: demo.end, step: 2, variables: { job: 'opencl', operation: 'read', cluster: '.*', device: '.+' } };
/** A week whose last step comes an hour after the demo, and the step before it an hour before. */
const week = { ...recent, start: demo.end + HOUR - 7 * 24 * HOUR, end: demo.end + HOUR, step: 2 * HOUR };

/** @type {(name: string, board: Json, view: Json, api?: Function) => Promise<Json>} */
const draw = async (name, board, view, api = demo.api) => browser.draw(name, await query(api, board, view), view);
/** The demo's host names are shorter than most. @type {(path: string, parameters: Json) => Promise<Json[]>} */
const withLongNames = async (path, parameters) => (await demo.api(path, parameters)).map(({ metric, ...rest }) => (
  { metric: { ...metric, ...(metric.instance && { instance: `${metric.instance}.example.org:10146` }) }, ...rest }
));
/** The demo lacks most reasons not to be ready, so a host is made up for each. @type {(path: string, parameters: Json) => Promise<Json[]>} */
async function withEveryReason(path, parameters) {
  const problem = parameters.query.match(/"problem", "(\w+)", "", ""/)?.[1];
  const metric = { job: 'opencl', cluster: 'west', instance: `${problem}.example.org:10146`, pod: 'exporter-x7k2p', problem };
  return problem ? [{ metric, value: [demo.end, '1'] }] : demo.api(path, parameters);
}
/** The demo tests every card, and two zeros would not tell the tiles apart. @type {(path: string, parameters: Json) => Promise<Json[]>} */
const withUntested = async (path, parameters) => (await demo.api(path, parameters)).map((row) => (row.metric.on ? { ...row, value: [demo.end, { 1: '5', 0: '8' }[row.metric.on]] } : row));
/** @type {(board: Json) => Json} */
const onlyTrouble = ({ panels }) => ({ panels: panels.filter(({ title }) => title === 'Trouble over time').map((panel) => ({ ...panel, gridPos: { ...panel.gridPos, y: 0 } })) });
/** The panels before the one with this title. @type {(next: string, board: Json) => Json} */
const above = (next, { panels }) => ({ panels: panels.slice(0, panels.findIndex(({ title }) => title === next)) });

const [before, after] = await Promise.all([demo.start, demo.end].map(async (time) => {
  const [{ value }] = await demo.api('query', { query: 'opencl_probe_bandwidth_bytes_per_second{instance="workstation", operation="read"}', time });
  return value[1];
}));
const fleet = await draw('fleet', boards.fleet, recent);
const longNames = await draw('fleet-long-names', boards.fleet, recent, withLongNames);
const reasons = await draw('fleet-reasons', above('Open problems', boards.fleet), recent, withEveryReason);
const untested = await draw('fleet-untested', above('Open problems', boards.fleet), recent, withUntested);
const early = await draw('fleet-early', boards.fleet, { ...recent, start: demo.start - 2, end: demo.start });
const released = await draw('released', boards.released, recent);
const fleetWeek = await draw('fleet-week', onlyTrouble(boards.fleet), week);
const releasedWeek = await draw('released-week', onlyTrouble(boards.released), week);
const link = new URL(fleet['Open problems'].links[0]).searchParams;
const host = Object.fromEntries(['job', 'cluster', 'instance'].map((name) => [name, link.get(`var-${name}`)]));
const ofHost = { ...recent, variables: { ...recent.variables, ...host } };
const device = await draw('device', boards.device, ofHost);
const namesakes = await draw('device-namesakes', boards.device, { ...recent, variables: { ...recent.variables, instance: 'render-1' } });
await draw('fleet-manual', above('Slowest against their model', boards.fleet), recent);
await draw('device-manual', above('Arithmetic', boards.device), ofHost);
await Promise.all([browser.stop(), demo.stop()]);

/** @type {(panel: Json, ...columns: string[]) => string[]} */
const cells = ({ rows }, ...columns) => rows.map((row) => columns.map((column) => row[column]).join(' '));
/** @type {(text: string) => number} */
const bytes = (text) => parseFloat(text) * 1000 ** ' kMGT'.indexOf(text.at(-4));

test('driver versions keep every digit', () => {
  /** @type {(seen: Json) => string[]} */
  const versions = (seen) => cells(seen['Models and driver versions'], 'Driver version').filter((text) => text.startsWith('550')).sort();
  assert.deepEqual(versions(fleet), ['550.120', '550.142']);
  assert.deepEqual([...new Set(cells(namesakes.Devices, 'Driver version'))].sort(), ['550.120', '550.142']);
  assert.deepEqual(versions(released), ['550', '550']);
});

test('equal counts do not hide each other', () => {
  /** @type {(seen: Json) => string[]} */
  const visible = (seen) => Object.entries(seen['Trouble over time'].pixels).filter(([, count]) => count > 100).map(([name]) => name);
  for (const problem of ['device_missing', 'link_narrowed']) assert.ok(visible(fleet).includes(problem), problem);
  assert.deepEqual(visible(released), ['Missing', 'Failing']);
});

test('nothing is cut off on a laptop', () => {
  /** @type {(seen: Json) => string[]} */
  const cutOff = (seen) => Object.entries(seen).flatMap(([title, panel]) => panel.cutOff.map((text) => `${title}: ${text}`));
  assert.deepEqual([fleet, longNames, reasons, device, namesakes].flatMap(cutOff), []);
  assert.ok(cutOff(released).includes('Troubled devices: Driver version'));
});

test('every graph of a host has something to show', () => {
  const graphs = boards.device.panels.filter(({ type, title }) => type === 'timeseries' && title !== 'Probe outcomes');
  assert.deepEqual(graphs.map(({ title }) => title).filter((title) => !Object.keys(device[title].pixels).length), []);
});

test('a short failure shows in a long range', () => {
  for (const problem of ['device_missing', 'link_narrowed']) {
    const pixels = fleetWeek['Trouble over time'].pixels[problem];
    assert.ok(pixels > 50 && pixels < 1000, `${problem} covers ${pixels} pixels, which is not one step's bar`);
  }
  assert.deepEqual(releasedWeek['Trouble over time'].pixels, {});
});

test('the worst problem comes first, and its alert is beside it', () => {
  const problems = cells(fleet['Open problems'], 'Status', 'Problem', 'Cluster', 'Device');
  assert.equal(problems[0], `critical device_missing east ${PULLED}`);
  assert.ok(problems.includes('warning link_narrowed west 0000:1c:00.0'), problems.join('\n'));
  assert.deepEqual(cells(fleet['Firing alerts'], 'Alert', 'Cluster', 'Subject'), [`OpenCLDeviceMissing east ${PULLED}`]);
});

test('the first row tells how many hosts can take jobs, and why the others cannot', () => {
  for (const [title, count] of Object.entries({ 'Hosts ready': 2, Hosts: 3, 'Cards untested for a day': 0, 'Cards with probes off': 0 })) {
    assert.equal(fleet[title].text, `${title} ${count}`);
  }
  for (const [title, count] of Object.entries({ 'Cards untested for a day': 5, 'Cards with probes off': 8 })) {
    assert.equal(untested[title].text, `${title} ${count}`);
  }
  assert.deepEqual(fleet['Hosts not ready'].rows, [{ Why: 'device_missing', Host: 'render-1', Cluster: 'east' }]);
  assert.match(early['Hosts not ready'].text, /Every host can take jobs/);
  assert.deepEqual(cells(reasons['Hosts not ready'], 'Why'), [
    'device_missing', 'exporter does not answer', 'readings are stale', 'check cannot tell', 'under pause --all', 'exporter too old to tell',
    "exporter's pod is gone",
  ]);
  assert.deepEqual(Object.keys(reasons['Hosts not ready'].rows[1]), ['Why', 'Host', 'Cluster']);
});

test('a critical problem is red, and a warning is not', () => {
  /** @type {(seen: Json, ...titles: string[]) => string[][]} */
  const red = (seen, ...titles) => titles.map((title) => seen[title].red);
  assert.deepEqual(red(fleet, 'Critical problems', 'Warnings', 'Open problems'), [['1'], [], ['critical']]);
  assert.deepEqual(red(device, 'Critical', 'Problems', 'Devices'), [['1'], ['Critical'], ['Unhealthy']]);
  assert.deepEqual(reasons['Hosts not ready'].red, ['device_missing', 'exporter does not answer', 'readings are stale', "exporter's pod is gone"]);
});

test('nothing says that all is well beside a troubled device', () => {
  for (const seen of [fleet, early]) {
    assert.ok(cells(seen['Open problems'], 'Problem').includes('hardware_errors'));
    assert.deepEqual(Object.values(seen).map(({ text }) => text).filter((text) => /\bNo .*problem/.test(text)), []);
  }
});

test('hardware errors, a lost capability and the serial number of a missing card show', () => {
  const problems = cells(fleet['Open problems'], 'Status', 'Problem', 'Host', 'Subject');
  for (const row of ['hardware_errors render-1 NVIDIA GeForce RTX 2080 Ti', 'capability_lost workstation AMD Radeon RX 6800 XT']) {
    assert.ok(problems.includes(`warning ${row}`), problems.join('\n'));
    assert.ok(fleet['Trouble over time'].pixels[row.split(' ')[0]] > 100, row);
  }
  assert.equal(cells(device.Devices, 'Device', 'State', 'Serial number')[1], `${PULLED} Unhealthy 0324218045872`);
});

test('a table compares the speeds before and after a driver change', () => {
  const table = fleet['Before and after a driver change'];
  assert.deepEqual(cells(table, 'Old driver', 'New driver'), ['3635.0 (HSA1.1,LC) 3649.0 (HSA1.1,LC)']);
  assert.ok(Math.abs(parseFloat(table.rows[0]['Of old speed']) - (100 * after) / before) <= 0.5, JSON.stringify(table.rows));
  assert.match(early['Before and after a driver change'].text, /No card/);
});

test('a link opens one of two like-named hosts, and without it they stay apart', () => {
  assert.deepEqual(cells(device.Devices, 'Cluster', 'State'), ['east Healthy', 'east Unhealthy', 'east Healthy', 'east Healthy']);
  assert.deepEqual(cells(namesakes.Devices, 'Device', 'Cluster', 'State').filter((row) => row.startsWith(PULLED)).sort(), [`${PULLED} east Unhealthy`, `${PULLED} west Healthy`]);
  assert.match(device.Problems.text, new RegExp(`device_missing ${PULLED} east Critical`));
});

test('the bandwidth tables work out shares and medians from the same answers', () => {
  const spreads = Object.fromEntries(fleet['Bandwidth by model'].rows.map((row) => [row.Model, row]));
  const { rows } = fleet['Slowest against their model'];
  assert.equal(rows.length, 7);
  for (const [model, { Slowest, Median }] of Object.entries(spreads)) {
    const ofModel = rows.filter((row) => row.Model === model);
    assert.equal(Slowest, ofModel[0].Bandwidth);
    // All three figures are rounded.
    for (const row of ofModel) assert.ok(Math.abs(parseFloat(row['Of median']) / 100 - bytes(row.Bandwidth) / bytes(Median)) < 0.03, JSON.stringify(row));
  }
  assert.equal(Object.keys(spreads).length, 2);
});
