// Runs the demo until its card is pulled and its alert fires.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** @typedef {Record<string, any>} Json */

export const now = () => Math.floor(Date.now() / 1000);

/** @param {string[]} programs the arguments of the demo's script */
export async function startDemo(programs) {
  const demo = spawn('../../../packaging/demo/run.sh', programs, { env: { ...process.env, DEMO_PORT: '0' }, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(demo, 'exit');
  process.on('exit', () => demo.kill());
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  let said = '';
  demo.stdout.on('data', (text) => (said += text));

  /** @type {(what: string, condition: () => unknown) => Promise<void>} */
  async function until(what, condition) {
    for (const deadline = now() + 300; !(await condition()); await sleep(500)) {
      assert.ok(demo.exitCode === null && now() < deadline, `gave up waiting for ${what}:\n${said}`);
    }
  }
  /** @type {(path: string, parameters: Json) => Promise<Json[]>} */
  async function api(path, parameters) {
    const [, address] = said.match(/Prometheus +(http:\/\/[^/]+)/);
    const reply = await (await fetch(`${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    assert.equal(reply.status, 'success', `${parameters.query}: ${reply.error}`);
    return reply.data.result;
  }

  await until('the devices', () => said.includes('Prometheus sees'));
  // Rounded up, so that the start has the figures of the old driver.
  const start = now() + 1;
  await until('the alert', () => said.includes('is firing'));
  for (const query of [
    'count(opencl_probe_success == 1) == 7',
    'opencl_problem_duration_seconds{problem="link_narrowed"} > 10',
    'opencl_problem_duration_seconds{problem="capability_lost"} > 10',
    'opencl_probe_runs_total{instance="workstation"} > 1',
  ]) {
    await until(query, async () => (await api('query', { query })).length);
  }
  // Rounded up, or the alert's first sample could lie after the end.
  return { api, start, end: now() + 1, stop: () => demo.kill() && ended };
}
