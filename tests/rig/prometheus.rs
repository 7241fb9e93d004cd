//! A real Prometheus on loopback.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Process, Sample, get, tool, until, until_some};

pub struct Prometheus {
    pub process: Process,
    /// `host:port`
    pub address: String,
    storage: TempDir,
}

impl Prometheus {
    /// Scrapes these `host:port` targets every second, as the job `opencl`.
    #[track_caller]
    pub fn scraping(targets: &[&str]) -> Self {
        Self::start(&Self::config(targets))
    }

    /// The configuration behind `scraping`, for a test to add to.
    pub fn config(targets: &[&str]) -> Value {
        json!({
            "global": { "scrape_interval": "1s", "evaluation_interval": "1s" },
            "scrape_configs": [{ "job_name": "opencl", "static_configs": [{ "targets": targets }] }],
        })
    }

    /// YAML includes JSON, so the configuration is given as JSON.
    #[track_caller]
    pub fn start(config: &Value) -> Self {
        let storage = TempDir::with_prefix("prometheus-").unwrap();
        fs::write(storage.path().join("prometheus.yml"), config.to_string()).unwrap();
        let process = Process::spawn(Command::new(tool("prometheus")).current_dir(&storage).args(
            [
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=data",
                "--web.listen-address=127.0.0.1:0",
            ],
        ));
        let address = process.until_listening("Listening on");
        until("Prometheus is ready", || {
            get(&format!("http://{address}/-/ready")).status == 200
        });
        Self {
            process,
            address,
            storage,
        }
    }

    /// The answer to an instant query. Fails the test when Prometheus refuses the query.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<Sample> {
        let encoded: String = expression
            .bytes()
            .map(|byte| format!("%{byte:02X}"))
            .collect();
        let answer = get(&format!(
            "http://{}/api/v1/query?query={encoded}",
            self.address
        ))
        .json();
        assert_eq!(
            answer["data"]["resultType"], "vector",
            "{expression}: {answer}"
        );
        let sample = |series: &Value| Sample {
            name: series["metric"]["__name__"]
                .as_str()
                .unwrap_or_default()
                .into(),
            labels: serde_json::from_value(series["metric"].clone()).unwrap(),
            value: series["value"][1].as_str().unwrap().parse().unwrap(),
        };
        answer["data"]["result"]
            .as_array()
            .unwrap()
            .iter()
            .map(sample)
            .collect()
    }

    /// Asks until the answer is not empty.
    #[track_caller]
    pub fn until(&self, expression: &str) -> Vec<Sample> {
        let answer = || Some(self.query(expression)).filter(|samples| !samples.is_empty());
        until_some(&format!("Prometheus has {expression}"), answer)
    }
}
