// What the dashboards' queries answer on the simulated hosts, and how long they take.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { AFTER_UPGRADE, DEVICES, FAULTY, HOSTS, OLD_HOSTS, RATES, deviceId, instance } from './hosts.mjs';
import { latest, now, until } from './prometheus.mjs';

/** @typedef {Record<string, any>} Json */

const HOUR = 3600;
const ROUNDS = 5;
/** Spans, with the steps that Grafana gives a graph of 100 points. */
const SIX_HOURS = { span: 6 * HOUR, step: 300 };
const WEEK = { span: 7 * 24 * HOUR, step: 2 * HOUR };

/** Each query by its panel's title, with `/B` for the second. @type {(path: string) => Record<string, Json>} */
function queries(path) {
  const { panels, annotations } = JSON.parse(readFileSync(path, 'utf8'));
  const ofPanels = panels.flatMap(({ title, targets = [] }) => targets.map((target) => [`${title}/${target.refId}`.replace(/\/A$/, ''), target]));
  return Object.fromEntries([...ofPanels, ...annotations.list.map((mark) => [mark.name, mark])].filter(([, { expr }]) => expr));
}
const [released, fleet, device] = ['../fixtures/release-0.1.0/fleet.json', '../../dashboards/fleet.json', '../../dashboards/device.json'].map(queries);

/** A query as Grafana would send it. @type {(prometheus: Json, target: Json, range?: Json) => Promise<Json[]>} */
async function run({ api, ask }, { expr, instant }, { span, step } = SIX_HOURS) {
  const variables = {
    job: 'gpus', operation: 'read', cluster: '.*', instance: instance(0), device: '.+',
    __range: `${span}s`, __interval: `${step}s`, __interval_ms: step * 1000, __rate_interval: `${step + 30}s`,
  };
  const query = expr.replace(/\$([a-z_]+)/g, (_, name) => variables[name]);
  const end = now();
  return instant ? ask(query) : (await api('query_range', { query, start: end - span, end, step })).result;
}

/** @type {(numbers: number[]) => number} */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
/** @type {(series: Json) => number[]} */
const values = (series) => series.values.map(([, value]) => Number(value));

/** @param {Json} prometheus */
export async function checkDashboards(prometheus) {
  await until('the rules to run', async () => (await prometheus.ask('count(ALERTS{alertstate="firing"}) == 8 and on () opencl:exporter == 0')).length);
  const present = (HOSTS - 2) * DEVICES - 2;
  const speeds = 2.5e11 + 7e11 + 1.4e12 + 3e12;
  /** For each query: its rows and, unless they are ages, the sum of their latest values. */
  const expected = {
    'Hosts ready': [1, HOSTS - OLD_HOSTS - 7], Hosts: [1, HOSTS], 'Cards untested for a day': [2, 2],
    'Hosts not ready': [6], 'Hosts not ready/B': [1], 'Hosts not ready/C': [0], 'Hosts not ready/D': [0], 'Hosts not ready/E': [0], 'Hosts not ready/F': [OLD_HOSTS], 'Hosts not ready/G': [0],
    'Critical problems': [1, 6], Warnings: [1, 2], 'Passed through': [1, 1],
    'Open problems': [8], 'Open problems/B': [8], 'Firing alerts': [8, 8], 'Trouble over time': [8, 8],
    'Before and after a driver change': [2, 2 * AFTER_UPGRADE],
    'Models and driver versions': [6, present],
    'Slowest against their model': [80, 20 * speeds - 1.5e12], 'Slowest against their model/B': [4, speeds],
  };
  const answers = {};
  for (const [name, target] of Object.entries(fleet)) {
    const rows = (answers[name] = await run(prometheus, target));
    assert.deepEqual([rows.length, sum(rows.map(latest))].slice(0, expected[name].length), expected[name], name);
  }
  const { metric: slowest } = answers['Slowest against their model'].find((row) => latest(row) === 1.5e12);
  assert.deepEqual([slowest.instance, slowest.device_id], [instance(FAULTY.slow), deviceId(0)]);

  const shown = new Set(answers['Open problems/B'].map(({ metric }) => `${metric.instance} ${metric.device_id ?? metric.subject}`));
  for (const { metric } of answers['Firing alerts']) assert.ok(shown.has(`${metric.instance} ${metric.subject}`), `${metric.alertname} has no row`);

  for (const [name, value] of Object.entries({ ...RATES, 'PCIe link speed': 16, 'PCIe link speed/B': 16, State: 1 })) {
    assert.deepEqual((await run(prometheus, device[name])).map(latest), Array(DEVICES).fill(value), `${name}: one line for each card, through its driver's upgrade`);
  }
  assert.equal(sum((await run(prometheus, device.Losses)).map(latest)), 1);
  const changes = await run(prometheus, device['Driver changes']);
  assert.deepEqual(changes.map(({ metric, values }) => [metric.driver_version, values.length]), [['570.86', 1]]);
  await checkShortOutage(prometheus);
}

/** The first host's outage of ten minutes lies between two steps of a week. @param {Json} prometheus */
async function checkShortOutage(prometheus) {
  const [sampled] = await run(prometheus, released['Trouble over time'], WEEK);
  // The last step differs for another reason: only the live scrape tells that a card is passed through.
  assert.equal(new Set(values(sampled).slice(0, -1)).size, 1, 'a query that looks only at its steps must miss the outage');
  const missing = (await run(prometheus, fleet['Trouble over time'], WEEK)).find(({ metric }) => metric.problem === 'device_missing');
  assert.equal(Math.max(...values(missing)), 2, 'the outage comes on top of the card that stays missing');
  const unhealthy = (await run(prometheus, device.State, WEEK)).filter((line) => values(line).includes(0));
  for (const lines of [unhealthy, await run(prometheus, device.Problems, WEEK)]) {
    assert.deepEqual(lines.map(({ metric }) => metric.device_id), [deviceId(1)]);
  }
}

/** @param {Json} prometheus */
export async function timeDashboards(prometheus) {
  const boards = Object.entries({ released, fleet, device }).map(([board, targets]) => ({
    board,
    timings: Object.entries(targets).map(([name, target]) => ({ name, target, times: [] })),
  }));
  // The dashboards take turns, so that other work on the machine slows them alike.
  for (let round = 0; round < ROUNDS; round++) {
    for (const { target, times } of boards.flatMap(({ timings }) => timings)) {
      const start = performance.now();
      await run(prometheus, target);
      times.push(performance.now() - start);
    }
  }
  /** @type {(time: number, what: string) => void} */
  const report = (time, what) => console.log(`${String(Math.round(time)).padStart(6)} ms  ${what}`);
  const [before, after] = boards.map(({ board, timings }) => {
    const medians = timings.map(({ times }) => times.sort((a, b) => a - b)[(ROUNDS - 1) / 2]);
    if (board === 'fleet') timings.forEach(({ name }, index) => report(medians[index], `fleet: ${name}`));
    report(sum(medians), `${board} dashboard: all ${medians.length} queries`);
    return sum(medians);
  });
  console.log(`${(after / before).toFixed(3)} of the time of release 0.1.0's fleet dashboard`);
  assert.ok(after <= before / 3, 'the fleet dashboard must take at most a third');
}
