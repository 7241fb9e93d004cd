// Runs a dashboard's queries, and shapes the answers as Grafana's Prometheus data source does.

/** @typedef {Record<string, any>} Json */
/** Times are Unix seconds. @typedef {{ start: number, end: number, step: number, variables: Record<string, string> }} View */

const SCRAPE_INTERVAL = 2;

/** @type {(text: string, view: View) => string} */
function interpolate(text, { start, end, step, variables }) {
  const rate = Math.max(step + SCRAPE_INTERVAL, 4 * SCRAPE_INTERVAL);
  const all = { ...variables, __range: `${end - start}s`, __interval: `${step}s`, __interval_ms: step * 1000, __rate_interval: `${rate}s` };
  return text.replace(/\$([a-z_]+)/g, (whole, name) => all[name] ?? whole);
}

/** @type {(rows: Json[], refId: string, valueName: string) => Json} */
function table(rows, refId, valueName) {
  const labels = [...new Set(rows.flatMap(({ metric }) => Object.keys(metric)))].sort();
  const fields = [
    { name: 'Time', type: 'time', values: rows.map(({ value }) => value[0] * 1000) },
    ...labels.map((name) => ({ name, type: 'string', config: { filterable: true }, values: rows.map(({ metric }) => metric[name] ?? '') })),
    { name: valueName, type: 'number', values: rows.map(({ value }) => Number(value[1])) },
  ];
  return { refId, fields };
}

/** @type {(series: Json, target: Json, step: number) => Json} */
function line({ metric, value, values = [value] }, { refId, legendFormat }, step) {
  const displayNameFromDS = legendFormat?.replace(/{{(\w+)}}/g, (_, label) => metric[label] ?? '');
  const fields = [
    { name: 'Time', type: 'time', config: { interval: step * 1000 }, values: values.map(([time]) => time * 1000) },
    { name: 'Value', type: 'number', config: { displayNameFromDS }, labels: metric, values: values.map(([, number]) => Number(number)) },
  ];
  return { refId, fields };
}

/** @type {(api: Function, panel: Json, view: View) => Promise<Json[]>} */
async function frames(api, { targets = [] }, view) {
  const { start, end, step } = view;
  const answers = targets.map(async (target) => {
    const query = interpolate(target.expr, view);
    const rows = await (target.instant ? api('query', { query, time: end }) : api('query_range', { query, start, end, step }));
    if (target.format !== 'table') return rows.map((series) => line(series, target, step));
    // Among several queries, one without an answer still gives a table, which takes part in a merge.
    return rows.length || targets.length > 1 ? table(rows, target.refId, targets.length > 1 ? `Value #${target.refId}` : 'Value') : [];
  });
  return (await Promise.all(answers)).flat();
}

/** The dashboard's panels, each with its `frames`. @type {(api: Function, dashboard: Json, view: View) => Promise<Json[]>} */
export function query(api, { panels }, view) {
  /** A panel may show another's answers. @type {(panel: Json) => Json} */
  const source = (panel) => panels.find(({ id }) => id === panel.targets?.[0].panelId) ?? panel;
  return Promise.all(panels.map(async (panel) => ({ ...panel, title: interpolate(panel.title, view), frames: await frames(api, source(panel), view) })));
}
