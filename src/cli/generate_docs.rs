//! Writes the manual's two reference pages from the code, and fails when they have drifted.
//! `make docs` rewrites them.

use std::collections::BTreeSet;

use clap::{Arg, Command};
use prometheus::proto::MetricType;
use strum::VariantArray;

use super::{definition, flags};
use crate::health::Kind;
use crate::metrics::catalog::{self, Family};
use crate::metrics::property::part_label;
use crate::properties;

/// Replaces what stands between `<!-- NAME -->` and the next `<!-- end -->`.
fn assert_current(page: &str, parts: &[(&str, String)]) {
    let path = crate::fixtures::path("../docs").join(page);
    let written = std::fs::read_to_string(&path).unwrap();
    let mut current = written.clone();
    for (name, part) in parts {
        let mark = format!("<!-- {name} -->\n");
        let start = current.find(&mark).unwrap() + mark.len();
        let end = start + current[start..].find("<!-- end -->").unwrap();
        current.replace_range(start..end, part);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(
            written == current,
            "docs/{page} differs from the code: run `make docs`"
        );
    }
}

fn metric_row(
    name: &str,
    kind: MetricType,
    labels: impl Iterator<Item = &'static str>,
    help: &str,
) -> String {
    let labels: Vec<_> = labels.map(|label| format!("`{label}`")).collect();
    let kind = if kind == MetricType::COUNTER {
        "counter"
    } else {
        "gauge"
    };
    format!("| `{name}` | {kind} | {} | {help} |\n", labels.join(" "))
}

fn metric_table(families: &[Family], from_table: impl Fn(&properties::Gauge) -> bool) -> String {
    let mut table =
        "| metric | type | own labels | meaning |\n| --- | --- | --- | --- |\n".to_owned();
    for family in families {
        table += &metric_row(
            family.name,
            family.kind,
            family.labels.iter().copied(),
            family.help,
        );
    }
    let mut seen = BTreeSet::new();
    for row in properties::DEVICE {
        if let Some(gauge) = row
            .gauge
            .filter(|gauge| from_table(gauge) && seen.insert(gauge.name))
        {
            let labels = gauge
                .label
                .map(|(label, _)| label)
                .into_iter()
                .chain(part_label(row.kind));
            table += &metric_row(gauge.name, MetricType::GAUGE, labels, gauge.help);
        }
    }
    table
}

fn flag_row(flag: &Arg) -> String {
    let takes_value = flag.get_action().takes_values();
    let name = flag
        .get_value_names()
        .map_or(flag.get_id().as_str().to_uppercase(), |names| {
            names[0].to_string()
        });
    let usage = match flag.get_long() {
        Some(long) if takes_value => format!("--{long} {name}"),
        Some(long) => format!("--{long}"),
        None => name,
    };
    let help = flag
        .get_long_help()
        .or(flag.get_help())
        .unwrap()
        .to_string();
    let mut meaning = help
        .replacen("\n\n", ". ", 1)
        .trim_end_matches('.')
        .to_owned()
        + ".";
    let choices: Vec<_> = flag
        .get_possible_values()
        .iter()
        .map(|value| format!("`{}`", value.get_name()))
        .collect();
    if takes_value && !choices.is_empty() {
        meaning += &format!(" One of {}.", choices.join(", "));
    }
    let default = flag
        .get_default_values()
        .first()
        .map(|value| format!("`{}`", value.display()));
    let variable = flag
        .get_long()
        .filter(|long| long.contains('.'))
        .map(super::variables::variable_name);
    let variable = variable
        .map(|name| format!("<br>`{name}`"))
        .unwrap_or_default();
    format!(
        "| `{usage}`{variable} | {} | {meaning} |\n",
        default.unwrap_or_default()
    )
}

fn flag_table(command: &Command) -> String {
    let rows: String = command.get_arguments().map(flag_row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("| flag | default | meaning |\n| --- | --- | --- |\n{rows}\n")
    }
}

#[test]
fn the_metrics_page_matches_the_code() {
    assert_current(
        "metrics.md",
        &[
            (
                "problems",
                metric_table(catalog::PROBLEM_FAMILIES, |_| false),
            ),
            (
                "devices",
                metric_table(catalog::DEVICE_FAMILIES, |gauge| !gauge.capability),
            ),
            ("probe", metric_table(catalog::PROBE_FAMILIES, |_| false)),
            ("host", metric_table(catalog::HOST_FAMILIES, |_| false)),
            (
                "capabilities",
                metric_table(catalog::CAPABILITY_FAMILIES, |gauge| gauge.capability),
            ),
        ],
    );
}

#[test]
fn the_problems_page_matches_the_code() {
    let row = |kind: &Kind| {
        let alert =
            kind.alert()
                .map_or(String::new(), |(name, delay)| match delay.as_secs() / 60 {
                    0 => format!("`{name}`, at once"),
                    minutes => format!("`{name}`, after {minutes} min"),
                });
        format!(
            "| `{kind}` | {} | {} | {alert} |\n",
            kind.help(),
            kind.status()
        )
    };
    let heading = "| problem | when it is open | `check` | alert |\n| --- | --- | --- | --- |\n";
    let rows: String = Kind::VARIANTS.iter().map(row).collect();
    assert_current("problems.md", &[("kinds", format!("{heading}{rows}"))]);
}

#[test]
fn the_flags_page_matches_the_code() {
    let program = definition();
    let command = |command: &Command| {
        let about = command
            .get_long_about()
            .or(command.get_about())
            .unwrap()
            .to_string();
        let about = about.replacen("\n\n", ". ", 1);
        format!(
            "### {}\n\n{}.\n\n{}",
            command.get_name(),
            about.trim_end_matches('.'),
            flag_table(command)
        )
    };
    assert_current(
        "flags.md",
        &[
            (
                "flags",
                format!("{}{}\n", flag_table(&program), flags::EPILOGUE),
            ),
            ("commands", program.get_subcommands().map(command).collect()),
        ],
    );
}
