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

/// Each series with its own labels, and its help.
fn series(
    families: &[Family],
    from_table: impl Fn(&properties::Gauge) -> bool,
) -> Vec<(String, &'static str)> {
    let spell = |name: &str, labels: &[&str]| match labels {
        [] => format!("`{name}`"),
        _ => format!("`{name}{{{}}}`", labels.join(",")),
    };
    let mut all = Vec::new();
    for family in families {
        let is_counter = family.kind == MetricType::COUNTER;
        assert_eq!(family.name.ends_with("_total"), is_counter);
        all.push((spell(family.name, family.labels), family.help));
    }
    let mut seen = BTreeSet::new();
    for row in properties::DEVICE {
        let Some(gauge) = row.gauge else { continue };
        if from_table(&gauge) && seen.insert(gauge.name) {
            let own = gauge.label.map(|(label, _)| label);
            let labels: Vec<_> = own.into_iter().chain(part_label(row.kind)).collect();
            all.push((spell(gauge.name, &labels), gauge.help));
        }
    }
    all
}

fn metric_list(families: &[Family], from_table: impl Fn(&properties::Gauge) -> bool) -> String {
    let item = |(name, help)| format!("- {name}: {help}\n");
    series(families, from_table).into_iter().map(item).collect()
}

fn flag_item(flag: &Arg) -> String {
    let takes_value = flag.get_action().takes_values();
    let name = flag
        .get_value_names()
        .map_or(flag.get_id().as_str().to_uppercase(), |names| {
            names[0].to_string()
        });
    let usage = match flag.get_long() {
        Some(long) if takes_value => format!("--{long}={name}"),
        Some(long) => format!("--{long}"),
        None => name,
    };
    let default = (flag.get_default_values().first())
        .map_or(String::new(), |value| format!(" (`{}`)", value.display()));
    let mut item = format!("- `{usage}`{default}: {}.", flag.get_help().unwrap());
    let choices: Vec<_> = flag
        .get_possible_values()
        .iter()
        .map(|value| format!("`{}`", value.get_name()))
        .collect();
    if takes_value && !choices.is_empty() {
        item += &format!(" It is one of {}.", choices.join(", "));
    }
    item + "\n"
}

fn flag_list(command: &Command) -> String {
    let items: String = command.get_arguments().map(flag_item).collect();
    if items.is_empty() {
        items
    } else {
        items + "\n"
    }
}

#[test]
fn the_metrics_page_matches_the_code() {
    let capabilities = series(catalog::CAPABILITY_FAMILIES, |gauge| gauge.capability);
    assert_current(
        "metrics.md",
        &[
            (
                "problems",
                metric_list(catalog::PROBLEM_FAMILIES, |_| false),
            ),
            (
                "devices",
                metric_list(catalog::DEVICE_FAMILIES, |gauge| !gauge.capability),
            ),
            ("probe", metric_list(catalog::PROBE_FAMILIES, |_| false)),
            ("host", metric_list(catalog::HOST_FAMILIES, |_| false)),
            (
                "capabilities",
                capabilities
                    .iter()
                    .map(|(name, _)| format!("- {name}\n"))
                    .collect(),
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
            flag_list(command)
        )
    };
    assert_current(
        "flags.md",
        &[
            (
                "flags",
                format!("{}{}\n", flag_list(&program), flags::EPILOGUE),
            ),
            ("commands", program.get_subcommands().map(command).collect()),
        ],
    );
}
