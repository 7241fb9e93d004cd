// The types of Grafana's that validate.sh turns into a JSON schema.
import { Dashboard, FieldConfig, GraphFieldConfig, TableFieldOptions } from '@grafana/schema';
import * as stat from './node_modules/@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import * as timeline from './node_modules/@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen';
import * as table from './node_modules/@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import * as timeseries from './node_modules/@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';

export interface Schemas {
  dashboard?: Dashboard;
  field?: FieldConfig;
  stat?: { options: stat.Options; custom: {} };
  table?: { options: table.Options; custom: Partial<TableFieldOptions> };
  timeseries?: { options: timeseries.Options; custom: GraphFieldConfig };
  'state-timeline'?: { options: timeline.Options; custom: timeline.FieldConfig };
}
