//! The system service's settings. A command that reads its inventory needs them too, or it
//! would miss the devices that only the service's variables reveal.

use std::collections::BTreeMap;

const DEFAULTS_FILE: &str = "/etc/default/opencl-exporter";

pub fn variables() -> BTreeMap<String, String> {
    let bytes = super::read_file(DEFAULTS_FILE.as_ref(), 1 << 20).unwrap_or_default();
    parse(&String::from_utf8_lossy(&bytes))
}

/// As systemd reads an `EnvironmentFile` of one-line values: nothing is expanded, and the last
/// line for a name stands.
fn parse(text: &str) -> BTreeMap<String, String> {
    let assignment = |line: &str| {
        let (name, value) = line.split_once('=')?;
        let (name, value) = (name.trim(), value.trim());
        let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        let value = unquoted('"').or_else(|| unquoted('\'')).unwrap_or(value);
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        (is_name && !value.contains('\0')).then(|| (name.to_owned(), value.to_owned()))
    };
    text.lines().filter_map(assignment).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_taken_as_written() {
        let found =
            super::parse("#A=1\n; B=2\nC=old\r\n C = \"gpu=8, $x\" \r\nD='a b'\nnonsense\n");
        let expected =
            [("C", "gpu=8, $x"), ("D", "a b")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!(found, expected.into());
    }
}
