//! `doctor`: every problem, what is wrong with the set-up, and the remedies.

mod checks;
mod nvidia;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use crate::cli::flags::Flags;
use crate::cli::terminal::{self, paint, style_of};
use crate::cli::variables;
use crate::health::setup::SetupProblem;
use crate::health::{RUN_DOCTOR, Status};
use crate::host::cache::Cache;
use crate::model::facts::Facts;
use crate::model::{PauseScope, Text, Timestamp, units};
use crate::monitor::Purpose;
use crate::store::Access;
use crate::{host, os};

pub async fn run(flags: &Flags, program: clap::Command) -> anyhow::Result<ExitCode> {
    let rounds = flags.rounds(Access::Read);
    let sysfs = rounds.sysfs.clone();
    let watched = rounds.directory.display().to_string();
    let mut monitor = flags.monitor(rounds, Purpose::Look).await?;
    terminal::progress("Asking the drivers");
    let listed = monitor.list().await;
    terminal::progress("");
    listed?;
    let verdict = monitor.verdict().await;
    let directory = flags.directory(Access::Write);
    let facts = Facts {
        gpus: host::sysfs::gpus(&sysfs),
        has_nvswitch: host::sysfs::has_nvswitch(&sysfs),
        hiding_variables: host::hiding_variables(),
        worker_cache_error: Cache::find(&directory).err().map(Text::from),
        state_directory_error: os::why_unwritable(&directory),
        unwatched_directory: (!monitor.has_daemon()).then(|| watched.into()),
        ..os::setup_facts(&sysfs, monitor.state().installed())
    };

    // The set-up first: it is the cause of the rest.
    let mut entries = checks::problems(&facts, &verdict.snapshot, Timestamp::now());
    let service = os::service_settings();
    let remedy = "Correct it, and restart the service.";
    let refused = variables::refused(&program, &service).into_iter();
    entries.extend(refused.map(|(_, text)| SetupProblem::critical(text, remedy)));
    let ignored = variables::without_effect(&program, &service).into_iter();
    entries.extend(ignored.map(|text| SetupProblem::new(Status::Warning, text, remedy)));
    let mut needs_mending = entries.iter().any(|entry| entry.status == Status::Critical);
    for problem in &verdict.problems {
        needs_mending |= problem.kind.needs_mending();
        let age = units::long_time(problem.stood_for());
        let text = format!("{} [{}, for {age}]", problem.text, problem.kind);
        let remedy = problem.remedy.replace(&format!(" {RUN_DOCTOR}"), "");
        entries.push(SetupProblem::new(problem.status(), text, remedy));
    }
    entries.sort_by_key(|entry| entry.status);

    let mut text = String::new();
    let drivers = verdict.snapshot.drivers.iter();
    for driver in drivers.filter(|driver| !driver.platforms.is_empty()) {
        let devices = units::counted(driver.listed_devices(), "device");
        let answers = format!("Driver {} answers, with {devices}.", driver.name);
        text += &line(Status::Ok, "ok", &answers);
    }
    for entry in &entries {
        let label = match entry.status {
            Status::Ok => "note".into(),
            status => status.to_string(),
        };
        text += &line(entry.status, &label, &entry.text);
        text += &line(Status::Ok, "", &format!("Remedy: {}", entry.remedy));
    }
    let is_paused = verdict.snapshot.pause() == Some(PauseScope::All);
    text += &match entries.iter().filter(|it| it.status != Status::Ok).count() {
        0 if is_paused => "No problem found, but no driver was asked.\n".to_owned(),
        0 => "No problem found.\n".to_owned(),
        count => format!("{} found.\n", units::counted(count, "problem")),
    };
    terminal::print(&text)?;
    Ok(ExitCode::from(u8::from(needs_mending)))
}

fn line(status: Status, label: &str, text: &str) -> String {
    let label = paint(style_of(status), format!("{label:8}"));
    format!("{label}  {text}\n")
}
