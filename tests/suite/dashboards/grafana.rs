//! Runs a dashboard's queries as Grafana would, and keeps track of those that were checked.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use super::fleet::Fleet;
use crate::rig::{Sample, get, repository};

/// Some labels' texts, and a value.
pub type Row<'a> = (&'a [&'a str], f64);

pub struct Dashboard<'a> {
    fleet: &'a Fleet,
    json: Value,
    /// By `$variable`, by an annotation's name, or by a panel's title, with `/B` for its second query.
    queries: BTreeMap<String, Value>,
    unchecked: BTreeSet<String>,
    variables: BTreeMap<&'static str, String>,
}

#[derive(Debug)]
pub struct Line {
    pub last: Sample,
    /// One for each second in which it is drawn.
    pub values: Vec<f64>,
    pub is_unbroken_across_the_upgrade: bool,
    reaches_the_end: bool,
}

impl<'a> Dashboard<'a> {
    pub fn open(name: &str, fleet: &'a Fleet) -> Self {
        let text = fs::read(repository(&format!("dashboards/{name}.json"))).unwrap();
        let json = serde_json::from_slice(&text).unwrap();
        let mut queries = BTreeMap::new();
        find_queries(&json, "", &mut queries);
        let variables = [
            ("job", "opencl".into()),
            ("cluster", ".*".into()),
            ("device", ".+".into()),
            ("__interval", "1s".into()),
            ("__interval_ms", "1000".into()),
            ("__rate_interval", "4s".into()),
        ];
        Self {
            fleet,
            json,
            unchecked: queries.keys().cloned().collect(),
            queries,
            variables: variables.into(),
        }
    }

    pub fn choose(&mut self, variable: &'static str, value: &str) {
        self.variables.insert(variable, value.into());
    }

    /// Of a variable with a fixed list.
    pub fn choices(&self, name: &str) -> Vec<String> {
        let mut variables = self.json["templating"]["list"].as_array().unwrap().iter();
        let variable = variables.find(|variable| variable["name"] == name).unwrap();
        let list = variable["query"].as_str().unwrap();
        list.split(',').map(Into::into).collect()
    }

    pub fn queries_with_a_line_per_device(&self) -> Vec<String> {
        let is_per_device = |query: &Value| {
            (query["legendFormat"].as_str())
                .is_some_and(|legend| legend.starts_with("{{device_id}}"))
        };
        let found = self
            .queries
            .iter()
            .filter(|(_, query)| is_per_device(query));
        let names: Vec<_> = found.map(|(name, _)| name.clone()).collect();
        assert!(!names.is_empty());
        names
    }

    #[track_caller]
    pub fn expect_options(&mut self, variable: &str, options: &[&str]) {
        let query = self.take(&format!("${variable}"), "query");
        let arguments = query
            .strip_prefix("label_values(")
            .unwrap()
            .trim_end_matches(')');
        let (selector, label) = arguments.rsplit_once(", ").unwrap();
        let found = self.ask(&format!("label/{label}/values?match[]"), selector);
        assert_eq!(found, Value::from(options), "{query}");
    }

    /// The whole answer at the end of the time range: each row's `labels`, and its value.
    #[track_caller]
    pub fn expect(&mut self, query: &str, labels: &[&str], rows: &[Row]) {
        let lines = self.lines(query);
        let current = lines.iter().filter(|line| line.reaches_the_end);
        let mut found = Vec::from_iter(current.map(|Line { last, .. }| {
            (
                Vec::from_iter(labels.iter().map(|name| last.label(name))),
                last.value,
            )
        }));
        let mut wanted = Vec::from_iter(rows.iter().map(|(texts, value)| (texts.to_vec(), *value)));
        for rows in [&mut found, &mut wanted] {
            rows.sort_by(|a, b| a.0.cmp(&b.0));
        }
        assert_eq!(found, wanted, "{query} with {:?}", self.variables);
    }

    /// The `labels` of each row at the end of the time range, where the values are ages.
    #[track_caller]
    pub fn expect_rows(&mut self, query: &str, labels: &[&str], rows: &[&[&str]]) {
        let lines = self.lines(query);
        let current = lines.iter().filter(|line| line.reaches_the_end);
        let mut found = Vec::from_iter(
            current.map(|line| Vec::from_iter(labels.iter().map(|name| line.last.label(name)))),
        );
        found.sort();
        assert_eq!(found, rows, "{query} with {:?}", self.variables);
    }

    /// As `expect_rows`, for all of a panel's queries together.
    #[track_caller]
    pub fn expect_merged(&mut self, panel: &str, labels: &[&str], rows: &[&[&str]]) {
        let names = self.queries.keys().cloned();
        let names = Vec::from_iter(names.filter(|name| name.split('/').next() == Some(panel)));
        let lines = Vec::from_iter(names.iter().flat_map(|name| self.lines(name)));
        let mut found = Vec::from_iter(
            (lines.iter())
                .map(|line| Vec::from_iter(labels.iter().map(|name| line.last.label(name)))),
        );
        found.sort();
        assert_eq!(found, rows, "{panel} with {:?}", self.variables);
    }

    /// For each value of `label`, the sum of its bars.
    #[track_caller]
    pub fn expect_totals(&mut self, query: &str, label: &str, totals: &[(&str, f64)]) {
        let lines = self.lines(query);
        let found = lines
            .iter()
            .map(|line| (line.last.label(label), line.values.iter().sum::<f64>()));
        assert_eq!(Vec::from_iter(found), totals, "{query}");
    }

    #[track_caller]
    pub fn lines(&mut self, name: &str) -> Vec<Line> {
        let Fleet {
            start,
            before_upgrade,
            end,
            ..
        } = *self.fleet;
        let expression = self.take(name, "expr");
        let start = if self.queries[name]["instant"] == true {
            end
        } else {
            start
        };
        let path = format!("query_range?start={start}&end={end}&step=1&query");
        let answer = self.ask(&path, &expression);
        let points = |series: &Value| -> Vec<(u64, String)> {
            serde_json::from_value(series["values"].clone()).unwrap_or_default()
        };
        // On a busy machine a scrape may time out, which rightly leaves a gap. Not every fleet has this host.
        let up = points(&self.ask(&path, "up{instance='upgraded'}")["result"][0]);
        let was_scraped = |time: &u64| up.contains(&(*time, "1".into()));
        let line = |series: &Value| {
            let points = points(series);
            let values = Vec::from_iter(points.iter().map(|point| point.1.parse::<f64>().unwrap()));
            let is_drawn = |time| points.iter().any(|point| point.0 == time);
            Line {
                last: Sample {
                    name: name.into(),
                    labels: serde_json::from_value(series["metric"].clone()).unwrap(),
                    value: values[values.len() - 1],
                },
                values,
                is_unbroken_across_the_upgrade: (before_upgrade..=end)
                    .filter(was_scraped)
                    .all(is_drawn),
                reaches_the_end: is_drawn(end),
            }
        };
        answer["result"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }

    #[track_caller]
    pub fn assert_every_query_was_checked(self) {
        assert!(
            self.unchecked.is_empty(),
            "no expectation for {:?}",
            self.unchecked
        );
    }

    /// The query's text, with the variables filled in.
    #[track_caller]
    fn take(&mut self, name: &str, field: &str) -> String {
        self.unchecked.remove(name);
        let query = self
            .queries
            .get(name)
            .unwrap_or_else(|| panic!("no query {name}"));
        let fill =
            |text: String, (name, value): (_, &String)| text.replace(&format!("${name}"), value);
        let text = self
            .variables
            .iter()
            // A name goes before its prefixes, as `__interval_ms` before `__interval`.
            .rev()
            .fold(query[field].as_str().unwrap().into(), fill);
        let is_filled = !text.replace("$1", "").contains('$');
        assert!(is_filled, "a variable has no value: {text}");
        text
    }

    #[track_caller]
    fn ask(&self, route: &str, text: &str) -> Value {
        let encoded: String = text.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let address = &self.fleet.prometheus.address;
        let mut answer = get(&format!("http://{address}/api/v1/{route}={encoded}")).json();
        assert_eq!(answer["status"], "success", "{text}: {answer}");
        answer["data"].take()
    }
}

fn find_queries(json: &Value, title: &str, queries: &mut BTreeMap<String, Value>) {
    let title = json["title"]
        .as_str()
        .or(json["name"].as_str())
        .unwrap_or(title);
    let name = match (json["expr"].is_string(), json["refId"].as_str()) {
        (true, None | Some("A")) => Some(title.to_owned()),
        (true, Some(letter)) => Some(format!("{title}/{letter}")),
        (false, _) => (json["type"] == "query").then(|| format!("${title}")),
    };
    if let Some(name) = name {
        let earlier = queries.insert(name.clone(), json.clone());
        assert!(earlier.is_none(), "two queries are called {name}");
    }
    let items = json.as_array().into_iter().flatten();
    for child in items.chain(
        json.as_object()
            .into_iter()
            .flat_map(|fields| fields.values()),
    ) {
        find_queries(child, title, queries);
    }
}
