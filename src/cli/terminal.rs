//! Output for people. `anstream` drops the colours off a terminal and under `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::health::{Problem, Status};

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub fn style_of(status: Status) -> Style {
    match status {
        Status::Critical => BAD,
        Status::Unknown | Status::Warning => DOUBTFUL,
        Status::Ok => GOOD,
    }
}

/// A line for each, to go under a table.
pub fn problems(problems: &[Problem]) -> String {
    let mut text = String::new();
    for problem in problems {
        let kind = paint(style_of(problem.status()), problem.kind);
        text += &format!("{kind}: {}\n", problem.text);
    }
    if !problems.is_empty() {
        text += "`opencl-exporter doctor` has the remedies.\n";
    }
    text
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> io::Result<()> {
    let mut output = anstream::stdout().lock();
    let written = output.write_all(text.as_bytes());
    match written.and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn complain(label: &str, text: &str) {
    let _ = writeln!(anstream::stderr(), "{}: {text}", paint(BAD, label));
}

pub fn warn(text: &str) {
    progress("");
    complain("warning", text);
}

/// One line on a terminal that the next replaces; the empty text clears it.
pub fn progress(text: &str) {
    if io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb") {
        let _ = write!(io::stderr(), "\r\x1b[K{text:.78}");
    }
}

/// Lines up cells in columns, under a heading if one is given.
pub fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading =
        (!heading.is_empty()).then(|| heading.iter().map(|title| paint(BOLD, title)).collect());
    let mut writer = tabwriter::TabWriter::new(Vec::new()).ansi(true).padding(2);
    for row in heading.into_iter().chain(rows) {
        // Writing to memory cannot fail.
        let _ = writeln!(writer, "{}", row.join("\t"));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

pub fn or_dash(cell: Option<impl Display>) -> String {
    cell.map_or_else(|| "-".into(), |cell| cell.to_string())
}
