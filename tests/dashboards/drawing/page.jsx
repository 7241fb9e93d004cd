// Lays panels out on Grafana's grid in the browser, and draws them with Grafana's components.
import { applyNullInsertThreshold, createTheme, dateTime, getFieldDisplayValues } from '@grafana/data';
import { BigValue, GlobalStyles, PanelChrome, Table, ThemeContext, TimeSeries } from '@grafana/ui';
import { flushSync } from 'react-dom';
import { createRoot } from 'react-dom/client';
import 'uplot/dist/uPlot.min.css';
import { prepare, replaceVariables } from './fields.mjs';
import { Timeline } from './timeline.jsx';

/** @typedef {Record<string, any>} Json */

const theme = createTheme({ colors: { mode: 'dark' } });

/** @type {Record<string, (props: Json) => JSX.Element>} */
const BODIES = {
  stat({ frames, fieldConfig, options, width, height }) {
    const values = getFieldDisplayValues({ data: frames, fieldConfig, reduceOptions: options.reduceOptions, replaceVariables, theme });
    const shared = { ...options, theme, height, width: width / values.length, count: values.length };
    return <div style={{ display: 'flex' }}>{values.map(({ display }, index) => <BigValue key={index} {...shared} value={display} />)}</div>;
  },
  table: ({ frames, fieldConfig, options, width, height }) => (
    <Table data={frames[0]} fieldConfig={fieldConfig} width={width} height={height} initialSortBy={options.sortBy} cellHeight={options.cellHeight} />
  ),
  timeseries({ frames, options, timeRange, width, height }) {
    // Grafana's panel marks the empty steps of every line. Without that, a lone bar is drawn many steps wide.
    const withGaps = frames.map((frame) => applyNullInsertThreshold({ frame, refFieldPseudoMin: +timeRange.from, refFieldPseudoMax: +timeRange.to }));
    return <TimeSeries frames={withGaps} options={options} legend={options.legend} timeRange={timeRange} timeZone="utc" width={width} height={height} />;
  },
  'state-timeline': Timeline,
};

/** @param {{ panel: Json, timeRange: Json, gridWidth: number }} props */
function Panel({ panel, timeRange, gridWidth }) {
  const { type, title, description, frames, fieldConfig, gridPos: { x, y, w, h } } = panel;
  // Grafana's grid has 24 columns, rows of 30 pixels and gaps of 8.
  const column = (gridWidth + 8) / 24;
  const box = { position: 'absolute', left: Math.round(x * column), top: y * 38, width: Math.round(w * column) - 8, height: h * 38 - 8 };
  if (type === 'row') return <h5 style={{ ...box, alignContent: 'center' }}>{title}</h5>;
  const Body = BODIES[type];
  const empty = <div style={{ height: '100%', alignContent: 'center', textAlign: 'center' }}>{fieldConfig.defaults.noValue ?? 'No data'}</div>;
  return (
    <div style={box} data-panel={title}>
      <PanelChrome title={title} description={description} width={box.width} height={box.height} padding={['table', 'stat'].includes(type) ? 'none' : 'md'}>
        {(width, height) => (frames.length ? <Body {...panel} timeRange={timeRange} width={width} height={height} /> : empty)}
      </PanelChrome>
    </div>
  );
}

/** @type {(panels: Json[], view: Json, gridWidth: number) => Promise<void>} */
window.draw = async (panels, { start, end }, gridWidth) => {
  const root = createRoot(document.querySelector('main'));
  /** @type {(content: JSX.Element | null) => void} */
  const show = (content) => flushSync(() => root.render(<ThemeContext.Provider value={theme}><GlobalStyles />{content}</ThemeContext.Provider>));
  // Graphs measure their text only once, so the font comes first.
  show(null);
  await Promise.all([400, 500].map((weight) => document.fonts.load(`${weight} 14px Inter`)));

  const [from, to] = [start, end].map((seconds) => dateTime(seconds * 1000));
  const prepared = await Promise.all(panels.map(async (panel) => ({ ...panel, frames: await prepare(panel, theme) })));
  const height = 38 * Math.max(...panels.map(({ gridPos }) => gridPos.y + gridPos.h));
  show(
    <div id="grid" style={{ position: 'relative', width: gridWidth, height }}>
      {prepared.map((panel) => <Panel key={panel.id} panel={panel} timeRange={{ from, to, raw: { from, to } }} gridWidth={gridWidth} />)}
    </div>,
  );
};
