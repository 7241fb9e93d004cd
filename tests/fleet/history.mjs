// Writes the past that range queries and rules read, as OpenMetrics for promtool to backfill.
import { writeFileSync } from 'node:fs';
import { FAULTY, HOSTS, driverVersion, instance, scrape } from './hosts.mjs';

const HOUR = 3600;
const GRAPHED = /^opencl_(device_(info|present|available)|probe_success|problem_duration_seconds|exporter_build_info)$/;
/** A week for the whole fleet would take many minutes to write. */
const HOSTS_WITH_A_WEEK = 20;
const now = Math.floor(Date.now() / 1000);

/** @type {(span: number, step: number) => number[]} */
const ages = (span, step) => Array.from({ length: span / step }, (_, index) => span - index * step);
/** @type {(host: number) => string} */
const target = (host) => `job="gpus",instance="${instance(host)}"`;

// What was scraped, and what each release's rules recorded.
const [scraped, released, current] = ['scraped', 'released', 'current'].map((name) => `${process.argv[2]}/${name}-past`);
for (let host = 0; host < HOSTS; host++) {
  for (const [file, name, span, step] of [[released, 'opencl:exporter', 2 * HOUR, 30], [current, 'opencl:exporter_seen', 24 * HOUR, 60]]) {
    writeFileSync(file, ages(span, step).map((age) => `${name}{${target(host)}} 1 ${now - age}\n`).join(''), { flag: 'a' });
  }
  const lines = [];
  const byVersion = {};
  // The newest samples are older than the lookback, so they do not pass for a live scrape.
  for (const age of ages(6 * HOUR, 300).filter((age) => age > 300)) {
    // The first host has all of its past, for the device dashboard.
    const samples = host === 0
      ? scrape(host, now, age)
      : (byVersion[driverVersion(host, age)] ??= [...scrape(host, now, age)].filter(([name]) => GRAPHED.test(name)));
    // The comparison of drivers reads the speeds at the start of the six hours.
    const speeds = host > 0 && age > 5.5 * HOUR ? [...scrape(host, now, age)].filter(([, labels]) => labels.endsWith('operation="read"')) : [];
    for (const [name, labels, value] of [...samples, ...speeds]) lines.push(`${name}{${target(host)}${labels && ','}${labels}} ${value} ${now - age}\n`);
  }
  writeFileSync(scraped, lines.join(''), { flag: 'a' });

  if (host >= HOSTS_WITH_A_WEEK || host === FAULTY.silent) continue;
  for (const [name, labels, value] of scrape(host, now, 1)) {
    if (name !== 'opencl_probe_bandwidth_bytes_per_second') continue;
    const series = `opencl:bandwidth_sampled{${target(host)},${labels.replace('device=', 'model=').replace(/driver_version="[^"]*",/, '')}}`;
    writeFileSync(released, ages(7 * 24 * HOUR, 900).map((age) => `${series} ${value} ${now - age}\n`).join(''), { flag: 'a' });
  }
}
for (const file of [scraped, released, current]) writeFileSync(file, '# EOF\n', { flag: 'a' });
