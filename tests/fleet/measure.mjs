// Serves the simulated hosts to a Prometheus of its own, then times and checks the dashboards' queries and the rules.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEVICES, FAULTY, HOSTS, deviceId, instance, scrape } from './hosts.mjs';

/** @typedef {Record<string, any>} Json */

const [scratch] = process.argv.slice(2);
const now = () => Math.floor(Date.now() / 1000);

/** @type {<T>(what: string, condition: () => Promise<T>) => Promise<T>} */
async function until(what, condition) {
  for (const deadline = now() + 180; now() < deadline; await sleep(2000)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`);
}

const hosts = createServer((request, response) => {
  const host = Number(request.url.split('=')[1]);
  if (host === FAULTY.silent) return response.writeHead(503).end();
  response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' });
  response.end([...scrape(host, now(), 0)].map(([name, labels, value]) => `${name}{${labels}} ${value}\n`).join(''));
});
await once(hosts.listen(0, '127.0.0.1'), 'listening');

const rules = readFileSync('../../packaging/prometheus/opencl.rules.yml', 'utf8');
// Until they have been timed, the groups run often enough to wait for.
writeFileSync(`${scratch}/rules.yml`, rules.replace(/interval: \w+/g, 'interval: 20s'));
const targets = Array.from({ length: HOSTS }, (_, host) => ({
  targets: [`127.0.0.1:${hosts.address().port}`],
  labels: { instance: instance(host), __param_host: String(host) },
}));
writeFileSync(`${scratch}/prometheus.yml`, JSON.stringify({
  global: { scrape_interval: '30s' },
  rule_files: ['rules.yml'],
  scrape_configs: [{ job_name: 'gpus', static_configs: targets }],
}));

const flags = [`--config.file=${scratch}/prometheus.yml`, `--storage.tsdb.path=${scratch}/data`, '--web.listen-address=127.0.0.1:0'];
const prometheus = spawn('prometheus', flags, { stdio: ['ignore', 'ignore', 'pipe'] });
let log = '';
prometheus.stderr.on('data', (text) => (log += text));
process.on('exit', (status) => {
  prometheus.kill('SIGKILL');
  if (status) console.error(log.slice(-2000));
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
const [, address] = await until('Prometheus to start', async () => /Server is ready/.test(log) && log.match(/"Listening on".* address=(\S+)/));

/** @type {(path: string, parameters?: Json) => Promise<Json>} */
async function api(path, parameters = {}) {
  const reply = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
  assert.equal(reply.status, 'success', `${parameters.query}: ${reply.error}`);
  return reply.data;
}
/** @type {(query: string) => Promise<Json[]>} */
const ask = async (query) => (await api('query', { query })).result;
/** @type {(series: Json) => number} */
const latest = (series) => Number((series.value ?? series.values.at(-1))[1]);

/** A query as Grafana would send it for the last six hours, and its median time. @type {(target: Json) => Promise<[Json[], number]>} */
async function timed({ expr, instant }) {
  const variables = { job: 'gpus', operation: 'read', instance: instance(0), device: '.+', __interval: '5m' };
  const query = expr.replace(/\$(\w+)/g, (_, name) => variables[name]);
  const times = [];
  let result;
  while (times.length < 3) {
    const start = performance.now();
    result = instant ? await ask(query) : (await api('query_range', { query, start: now() - 6 * 3600, end: now(), step: 300 })).result;
    times.push(Math.round(performance.now() - start));
  }
  return [result, times.sort((a, b) => a - b)[1]];
}

await until('every host to be scraped', async () => (await ask(`count(up) == ${HOSTS}`)).length);
const scraped = Date.now();
await until('the slow card to be confirmed', async () => (await ask('ALERTS{alertname="OpenCLBandwidthDropped"} and on () ALERTS{alertname="OpenCLBandwidthBelowPeers"}')).length);
const groups = await until('every group to run on the whole fleet', async () => {
  const { groups } = await api('rules');
  return groups.every((group) => Date.parse(group.lastEvaluation) > scraped) && groups;
});

for (const [what, selector] of [['scraped', 'opencl_.+'], ['recorded', 'opencl:.+']]) {
  console.log(`${latest((await ask(`count({__name__=~"${selector}"})`))[0])} series ${what}`);
}
for (const group of groups) {
  console.log(`${String(Math.round(group.evaluationTime * 1000)).padStart(6)} ms  rule group ${group.name}`);
  assert.deepEqual(group.rules.filter((rule) => rule.health !== 'ok').map((rule) => `${rule.name}: ${rule.lastError}`), []);
}
assert.doesNotMatch(log, /Evaluating rule failed|Error on ingesting/);

writeFileSync(`${scratch}/rules.yml`, rules);
prometheus.kill('SIGHUP');

const alerts = {
  offBus: ['DeviceMissing'], unavailable: ['DeviceUnavailable'], failing: ['ProbeFailing'], wrong: ['WrongResult'], driverDown: ['DriverDown'],
  silent: ['ExporterDown'], slow: ['BandwidthDropped', 'BandwidthBelowPeers'], narrow: ['LinkNarrowed'], stuck: ['WorkerStuck'],
};
assert.deepEqual(
  (await ask('ALERTS')).map(({ metric }) => `${metric.instance} ${metric.alertname}`).sort(),
  Object.entries(alerts).flatMap(([fault, names]) => names.map((name) => `${instance(FAULTY[fault])} OpenCL${name}`)).sort(),
);

const known = (HOSTS - 1) * DEVICES;
const missing = DEVICES + 1;
const present = known - missing - 1;
/** For each panel's first query: its rows, and the sum of their latest values. */
const expected = {
  Missing: [1, missing], Unavailable: [1, 1], Failing: [1, 2], 'Drivers down': [1, 1], 'Hosts silent': [1, 1],
  Present: [1, present], 'Passed through': [1, 1], Hosts: [1, HOSTS - 1],
  // The values of these two tables are the ranks of the problems.
  'Troubled devices': [DEVICES + 5, 6 + 5 * DEVICES + 4 + 3 + 2 + 1], 'Troubled hosts': [3, 6 + 5 + 4],
  'Firing alerts': [1, 1], 'Trouble over time': [1, missing], 'Models and driver versions': [6, present], 'Driver roll-out': [2, known],
  'Slowest against their model': [20, 19.5], 'Bandwidth by model': [4, present - 2],
};
/** @type {(name: string) => Json} */
const dashboard = (name) => JSON.parse(readFileSync(`../../dashboards/${name}.json`, 'utf8'));
for (const { title, targets } of dashboard('fleet').panels) {
  for (const target of targets ?? []) {
    const [rows, time] = await timed(target);
    console.log(`${String(time).padStart(6)} ms  fleet: ${title} (${target.refId})`);
    assert.ok(rows.length, title);
    if (target.refId === 'A') assert.deepEqual([rows.length, rows.map(latest).reduce((a, b) => a + b)], expected[title], title);
    if (title.startsWith('Slowest')) assert.deepEqual([rows[0].metric.instance, rows[0].metric.device_id], [instance(FAULTY.slow), deviceId(0)]);
  }
}

let total = 0;
for (const { title, targets } of dashboard('device').panels) {
  for (const target of targets ?? []) {
    const [rows, time] = await timed(target);
    total += time;
    if (title === 'State') assert.equal(rows.length, DEVICES, 'a driver upgrade must not break a line');
  }
}
console.log(`${String(total).padStart(6)} ms  device: all panels`);
const [changes] = await timed(dashboard('device').annotations.list[0]);
assert.deepEqual(changes.map(({ metric, values }) => [metric.driver_version, values.length]), [['570.86', 1]]);
process.exit(0);
