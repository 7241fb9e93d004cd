//! The system service's settings. A command that reads its inventory needs them too, or it
//! would miss the devices that only the service's variables reveal.

use std::collections::BTreeMap;
use std::str::Chars;

const DEFAULTS_FILE: &str = "/etc/default/opencl-exporter";
const BLANKS: [char; 2] = [' ', '\t'];
const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub fn service_variables() -> BTreeMap<String, String> {
    let bytes = crate::os::read_file(DEFAULTS_FILE.as_ref(), 1 << 20).unwrap_or_default();
    parse(&String::from_utf8_lossy(&bytes))
}

/// As systemd 254 reads an `EnvironmentFile`. The dotenv crates all differ from it, in `$`, `#` or quotes.
fn parse(mut text: &str) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    loop {
        text = text
            .trim_start_matches(BLANKS)
            .trim_start_matches(LINE_ENDS);
        let line = text.split(LINE_ENDS).next().unwrap_or_default();
        match line
            .split_once('=')
            .filter(|_| !line.trim_start().starts_with(['#', ';']))
        {
            _ if text.is_empty() => return variables,
            None => text = &text[line.len()..],
            Some((name, _)) => {
                let mut rest = text[name.len() + 1..].chars();
                let (name, value) = (name.trim_matches(BLANKS), take_value(&mut rest));
                let is_name =
                    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                if is_name && !value.contains('\0') {
                    variables.insert(name.to_owned(), value);
                }
                text = rest.as_str();
            }
        }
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
            assert_eq!(
                parse(written),
                [("A".into(), value.into())].into(),
                "{written:?}"
            );
        }
    }
}
