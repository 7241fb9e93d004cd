//! The service's settings file.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::str::Chars;

use crate::os::{ServiceSettings, Variable, read_file};

const DEFAULTS_FILE: &str = "/etc/default/opencl-exporter";
const BOM: char = '\u{feff}';
const BLANKS: [char; 2] = [' ', '\t'];
const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub fn service_settings() -> ServiceSettings {
    let whole = |why: &dyn std::fmt::Display| ServiceSettings {
        ignored: vec![format!("{DEFAULTS_FILE} has no effect here: {why}")],
        ..ServiceSettings::default()
    };
    match read_file(DEFAULTS_FILE.as_ref(), 1 << 20) {
        Ok(bytes) if bytes.contains(&0) => whole(&"save it as UTF-8, and not as UTF-16"),
        Ok(bytes) => parse(&String::from_utf8_lossy(&bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => ServiceSettings::default(),
        Err(error) => whole(&error),
    }
}

/// As systemd 254 reads an `EnvironmentFile`. The dotenv crates all differ from it, in `$`, `#` or quotes.
fn parse(file: &str) -> ServiceSettings {
    let (mut variables, mut ignored, mut text) = (BTreeMap::new(), Vec::new(), file);
    loop {
        text = text.trim_start_matches(|c| BLANKS.contains(&c) || LINE_ENDS.contains(&c));
        let Some(line) = text.split(LINE_ENDS).next().filter(|line| !line.is_empty()) else {
            return ServiceSettings { variables, ignored };
        };
        let number = 1 + file[..file.len() - text.len()].matches('\n').count();
        let origin = format!("{DEFAULTS_FILE}, line {number}");
        let bare = line.trim_start_matches(BOM).trim_start();
        let is_comment = bare.is_empty() || bare.starts_with(['#', ';']);
        let Some((name, _)) = line.split_once('=').filter(|_| !is_comment) else {
            let why = format!("{origin} has no effect: write NAME=VALUE, and not `{bare}`");
            ignored.extend((!is_comment).then_some(why));
            text = &text[line.len()..];
            continue;
        };
        let mut rest = text[name.len() + 1..].chars();
        let (name, value) = (name.trim_matches(BLANKS), take_value(&mut rest));
        text = rest.as_str();
        if value.trim_end().contains(LINE_ENDS) {
            ignored.push(format!(
                "{origin} does not close its quote, so lines after it have no effect"
            ));
        } else if value.starts_with("--") {
            ignored.push(format!("{origin} has no effect: in place of a flag, set the variable that --help gives for it"));
        }
        if let Some(flaw) = flaw_of(name) {
            let name = name.trim_start_matches(BOM);
            ignored.push(format!("{origin} (`{name}`) has no effect: {flaw}"));
        } else if let Some(earlier) = variables.insert(name.into(), Variable { value, origin }) {
            let origin = earlier.origin;
            ignored.push(format!(
                "{origin} has no effect: line {number} sets {name} again"
            ));
        }
    }
}

fn flaw_of(name: &str) -> Option<&'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    match name.split_whitespace().next() {
        _ if name.starts_with(BOM) => Some("save the file without a byte order mark"),
        Some("export") if name != "export" => {
            Some("this is no shell script, so leave out `export`")
        }
        Some(_) if name.chars().all(is_plain) => None,
        _ => Some("a variable's name has only letters, digits and _"),
    }
}

/// Any number of quoted parts, and then the rest of the line, in which a quote is only a character.
fn take_value(rest: &mut Chars) -> String {
    let mut value = String::new();
    loop {
        *rest = rest.as_str().trim_start_matches(BLANKS).chars();
        match rest.clone().next() {
            Some('\'') => value.extend(rest.skip(1).take_while(|&c| c != '\'')),
            Some('"') => take_quoted(rest, &mut value),
            _ => break,
        }
    }
    let mut without_blanks = value.len();
    while let Some(character) = rest.next().filter(|c| !LINE_ENDS.contains(c)) {
        match character {
            '\\' => value.extend(rest.next().filter(|c| !LINE_ENDS.contains(c))),
            plain => value.push(plain),
        }
        if !BLANKS.contains(&character) {
            without_blanks = value.len();
        }
    }
    value.truncate(without_blanks);
    value
}

fn take_quoted(rest: &mut Chars, value: &mut String) {
    rest.next();
    while let Some(character) = rest.next().filter(|&c| c != '"') {
        match (character == '\\').then(|| rest.next()) {
            None => value.push(character),
            Some(None | Some('\n')) => {}
            Some(Some(escaped @ ('"' | '\\' | '`' | '$'))) => value.push(escaped),
            Some(Some(other)) => value.extend(['\\', other]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_value_is_what_systemd_makes_of_it() {
        for (written, value) in [
            (
                "A=old\r\n\r\n A = gpu=8, $x # no comment \r\n",
                "gpu=8, $x # no comment",
            ),
            ("#A=1\n; A=2\nnonsense\nexport A=3\nA=4", "4"),
            (r#"A="NVIDIA GeForce*"=2"#, "NVIDIA GeForce*=2"),
            (r#"A='a\b' "c\"\d" e"f""#, r#"a\bc"\de"f""#),
            ("A=NVIDIA\\ GeForce*=2\\ ", "NVIDIA GeForce*=2 "),
            ("A=gpu=8,\\\n  cpu=1\n", "gpu=8,  cpu=1"),
            ("A=\"gpu=8,\\\ncpu=1,\nB=2\"\n", "gpu=8,cpu=1,\nB=2"),
            ("A=\n", ""),
            ("A='open", "open"),
        ] {
            let variables = parse(written).variables;
            let found = Vec::from_iter(variables.iter().map(|(name, it)| (&**name, &*it.value)));
            assert_eq!(found, [("A", value)], "{written:?}");
        }
    }

    #[test]
    fn each_line_without_an_effect_is_named_with_its_cause() {
        for (written, named) in [
            (
                "\u{feff}A=1\n",
                "line 1 (`A`) has no effect: save the file without a byte order mark",
            ),
            (
                "# A=1\r\n\r\nexport A=1\r\n",
                "line 3 (`export A`) has no effect: this is no shell",
            ),
            ("--probe.disable", "line 1 has no effect: write NAME=VALUE"),
            (
                "B='\n'\n--probe.interval=1m",
                "line 3 (`--probe.interval`) has no effect: a variable's name",
            ),
            ("A=1\nA=2", "line 1 has no effect: line 2 sets A again"),
        ] {
            let ignored = parse(written).ignored;
            assert!(
                ignored.len() == 1 && ignored[0].contains(named),
                "{ignored:?}"
            );
        }
        assert_eq!(parse("\u{feff}# A=1\n \t\n; B\nA=\n").ignored, [""; 0]);
    }
}
