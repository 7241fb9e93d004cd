//! The command line: the daemon, and a file for each command.

mod burn_in;
mod check;
mod clear;
mod doctor;
mod events;
mod flags;
mod forget;
#[cfg(test)]
mod generate_docs;
mod held_cards;
mod list;
mod logging;
mod metrics;
mod pause;
mod probe;
mod resume;
mod terminal;
mod testing;
mod values;
mod variables;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueHint};

use crate::http::WebFlags;
use crate::model::{Prober, Text};
use crate::round::RoundSettings;
use crate::store::Access;
use crate::worker::protocol::WORKER_COMMAND;
use crate::{daemon, os, worker};
use flags::Flags;

/// A Prometheus exporter for OpenCL devices
///
/// With no command it runs as a daemon. It lists this host's OpenCL devices on an interval,
/// remembers those that go missing, checks each one's memory and arithmetic, and serves
/// the results at /metrics. Drivers run only in short-lived child processes, so one that crashes
/// or hangs takes nothing else down.
#[derive(Parser)]
#[command(version, max_term_width = 100, args_override_self = true, after_long_help = flags::EPILOGUE)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    web: WebFlags,
    #[command(flatten, next_display_order = 100)]
    flags: Flags,
    /// Keep this host's verdict in a file, as a label for Kubernetes' Node Feature Discovery
    ///
    /// The label feature.node.kubernetes.io/opencl-healthy is false on any critical problem. A node
    /// without a device is healthy, unless --devices.expect asks for one. The label expires five minutes after the daemon has stopped.
    #[arg(long = "nfd.feature-file", value_name = "FILE", value_hint = ValueHint::FilePath, display_order = 200)]
    feature_file: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    List(list::List),
    Probe(probe::Probe),
    BurnIn(burn_in::BurnInCommand),
    Metrics(metrics::Metrics),
    Check(check::Check),
    /// Show every problem and its remedy, and look for its cause in the host's set-up
    ///
    /// Run it as the user, and in the container or job, for whom OpenCL does not work. The status
    /// is 1 for a critical problem, an unusable driver, an unlisted card, or state that cannot be saved.
    Doctor,
    Events(events::Events),
    Clear(clear::Clear),
    Forget(forget::Forget),
    Pause(pause::Pause),
    Resume(resume::Resume),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Print the manual page, as roff
    ///
    /// `opencl-exporter manual | man -l -` shows it.
    Manual,
}

fn definition() -> clap::Command {
    Cli::command().mut_args(|flag| variables::with_variable(grouped(flag)))
}

/// The first part of a flag's name gives its heading, and tells whether the commands take it too.
fn grouped(flag: clap::Arg) -> clap::Arg {
    let (heading, is_global) = match flag.get_long().and_then(|name| name.split('.').next()) {
        Some("web") => ("Web", false),
        Some("enumerate" | "devices" | "collector") => ("Devices", true),
        Some("probe") => ("Probe", true),
        Some("nfd") => ("Host", false),
        _ => ("Host", true),
    };
    flag.help_heading(heading).global(is_global)
}

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    // Before anything else, so that no flag or variable can keep a worker from starting.
    if arguments.get(1).is_some_and(|word| word == WORKER_COMMAND) {
        worker::run();
    }
    let mut cli = parse(&arguments);
    // `doctor` examines this user's own environment, and names the service's mistakes itself.
    let is_doctor = matches!(cli.command, Some(Command::Doctor));
    let is_daemon = cli.command.is_none();
    let service = match cli.flags.directory(Access::Read).is_the_services() {
        true => os::service_settings(),
        false => os::ServiceSettings::default(),
    };
    if !is_daemon && !is_doctor && !service.variables.is_empty() {
        // SAFETY: this is still the only thread.
        #[expect(unsafe_code, reason = "it changes the environment")]
        unsafe {
            service.take()
        };
        cli = parse(&arguments);
    }
    logging::start(cli.flags.log_level, cli.flags.log_format);
    let mistakes = variables::without_effect(&definition(), &service);
    if is_daemon {
        mistakes.iter().for_each(|it| tracing::warn!("{it}"));
    }
    let ended = execute(cli);
    // Last, since scripts read the first line of both streams together.
    if !is_daemon && !is_doctor {
        mistakes.iter().for_each(|mistake| terminal::warn(mistake));
    }
    ended.unwrap_or_else(|error| {
        let cause = Text::new(format!("{error:#}"));
        if is_daemon {
            tracing::error!(cause = &*cause, "cannot start");
        } else {
            terminal::complain("error", &cause);
        }
        ExitCode::FAILURE
    })
}

fn parse(arguments: &[OsString]) -> Cli {
    let matches = definition().try_get_matches_from(arguments);
    let error = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => return cli,
        Err(error) => error,
    };
    os::copy_to_log(&error);
    let _ = error.print();
    let service = os::service_settings();
    for (name, refusal) in variables::refused(&definition(), &service) {
        let is_in_force = os::variable(name).is_some_and(|it| it == *service.variables[name].value);
        if error.use_stderr() && is_in_force {
            terminal::complain("error", &refusal);
        }
    }
    std::process::exit(error.exit_code())
}

/// On one thread, the main one: a worker dies with the thread that started it.
fn execute(cli: Cli) -> anyhow::Result<ExitCode> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(dispatch(cli))
}

async fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    let flags = cli.flags;
    match cli.command {
        None => {
            let rounds = RoundSettings {
                prober: Prober::Periodic,
                ..flags.rounds(Access::Write)
            };
            daemon::run(&cli.web, cli.feature_file, flags.settings(), rounds).await?;
        }
        Some(Command::List(list)) => list.run(&flags).await?,
        Some(Command::Probe(probe)) => return probe.run(&flags).await,
        Some(Command::BurnIn(burn_in)) => return Ok(burn_in.run(&flags).await),
        Some(Command::Metrics(metrics)) => metrics.run(&flags).await?,
        Some(Command::Check(check)) => return Ok(check.run(&flags).await),
        Some(Command::Doctor) => return doctor::run(&flags, definition()).await,
        Some(Command::Events(events)) => events.run(&flags).await?,
        Some(Command::Clear(clear)) => clear.run(&flags).await?,
        Some(Command::Forget(forget)) => forget.run(&flags).await?,
        Some(Command::Pause(pause)) => pause.run(&flags).await?,
        Some(Command::Resume(resume)) => resume.run(&flags).await?,
        Some(Command::Completions { shell }) => {
            let (name, mut script) = (env!("CARGO_PKG_NAME"), Vec::new());
            clap_complete::generate(shell, &mut definition(), name, &mut script);
            // For bash, clap_complete 4.6 spells a program name with a hyphen in two ways.
            let script = String::from_utf8_lossy(&script);
            terminal::print(&script.replace("opencl__subcmd__exporter", "opencl__exporter"))?;
        }
        Some(Command::Manual) => terminal::print(&manual()?)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// One page, with each command's own flags in a section of it.
fn manual() -> std::io::Result<String> {
    let mut page = Vec::new();
    let whole = clap_mangen::Man::new(definition().disable_help_subcommand(true));
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    for command in definition().get_subcommands() {
        let man = clap_mangen::Man::new(command.clone().disable_help_flag(true));
        let mut section = Vec::new();
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        page += &format!(".SS {}\n", command.get_name());
        for line in String::from_utf8_lossy(&section).lines() {
            page += if line.starts_with(".SH") { ".PP" } else { line };
            page += "\n";
        }
    }
    let mut extra = Vec::new();
    whole.render_extra_section(&mut extra)?;
    Ok(page + &String::from_utf8_lossy(&extra).replace(".SH EXTRA", ".SH NOTES"))
}
