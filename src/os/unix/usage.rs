//! What the host and this process use.

use procfs::{CurrentSI, KernelStats};
use prometheus::core::Collector;
use prometheus::process_collector::ProcessCollector;
use prometheus::proto::MetricFamily;

use crate::model::Text;
use crate::os::Ticks;

pub fn host_name() -> Text {
    Text::from_c_bytes(rustix::system::uname().nodename().to_bytes())
}

pub fn process_metrics() -> Option<Vec<MetricFamily>> {
    Some(ProcessCollector::for_self().collect())
}

pub fn processor_ticks() -> Option<Ticks> {
    let stats = KernelStats::current().ok()?;
    let total = stats.total;
    Some(Ticks {
        busy: total.user + total.nice + total.system,
        idle: total.idle + total.iowait.unwrap_or(0),
        cores: stats.cpu_time.len(),
    })
}
