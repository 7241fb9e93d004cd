//! Durations, sizes and lists as users type them.

use std::str::FromStr;
use std::time::Duration;

use crate::model::MemoryShare;
use crate::model::units::MIB;

const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 86_400);

pub fn duration(text: &str) -> Result<Duration, String> {
    // To humantime, a capital M is a month.
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(duration) if duration < Duration::from_millis(1) => {
            Err("it must be at least 1ms".into())
        }
        Ok(duration) if duration > TEN_YEARS => Err("it must be at most ten years".into()),
        Ok(duration) => Ok(duration),
        Err(_) => Err("write a number and a unit, such as 300ms, 15s, 1h30m or 14d".into()),
    }
}

pub fn memory_size(text: &str) -> Result<u64, String> {
    let text = text.trim();
    // `64M` is binary, as in systemd and Slurm; `64MB` is decimal.
    let mut config = parse_size::Config::new();
    if !text.ends_with(['b', 'B']) {
        config = config.with_binary();
    }
    match config.parse_size(text) {
        Ok(bytes) if bytes < MIB => Err("it must be at least 1MiB".into()),
        Ok(bytes) => Ok(bytes),
        Err(_) => Err("write a size such as 512MiB, 512M or 1GB".into()),
    }
}

pub fn memory_share(text: &str) -> Result<MemoryShare, String> {
    let Some(percent) = text.trim().strip_suffix('%') else {
        return (memory_size(text).map(MemoryShare::Bytes))
            .map_err(|cause| format!("{cause}; or write a share such as 90%"));
    };
    match percent.trim().parse() {
        Ok(percent) if percent > 0.0 && percent <= 100.0 => Ok(MemoryShare::Percent(percent)),
        _ => Err("write a share above 0% and up to 100%, such as 90% or 12.5%".into()),
    }
}

/// Values with commas between them, which is how one variable holds several. A comma inside
/// brackets belongs to its value, as in the names that Mesa gives.
#[derive(Clone)]
pub struct Several<T>(Vec<T>);

impl<T: Clone> Several<T> {
    pub fn join(lists: &[Self]) -> Vec<T> {
        lists.iter().flat_map(|list| list.0.clone()).collect()
    }
}

impl<T: FromStr> FromStr for Several<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let mut depth = 0_usize;
        let parts = text.split(|character| {
            depth = (depth + usize::from(character == '('))
                .saturating_sub(usize::from(character == ')'));
            character == ',' && depth == 0
        });
        parts.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary_unless_they_end_in_a_plain_b() {
        let sizes =
            ["64MiB", "64M", "64m", "64Mi", "64 MB", "0.5G"].map(|text| memory_size(text).unwrap());
        assert_eq!(
            sizes,
            [
                64 * MIB,
                64 * MIB,
                64 * MIB,
                64 * MIB,
                64_000_000,
                512 * MIB
            ]
        );
        assert!(
            ["lots", "-1M", "64", "99999999999T"]
                .iter()
                .all(|text| memory_size(text).is_err())
        );
    }

    #[test]
    fn a_share_of_memory_is_a_percentage_or_a_size() {
        assert_eq!(memory_share(" 12.5 % "), Ok(MemoryShare::Percent(12.5)));
        assert_eq!(memory_share("2G"), Ok(MemoryShare::Bytes(2048 * MIB)));
        for text in ["90", "0.9", "0%", "101%", "NaN%", "%"] {
            assert!(memory_share(text).unwrap_err().contains("90%"), "{text}");
        }
    }

    #[test]
    fn durations_need_a_unit_and_a_sane_length() {
        for text in ["1h30m", "90M", "1H 30M", "5400S", " 90 Min "] {
            assert_eq!(duration(text), Ok(Duration::from_secs(5400)), "{text}");
        }
        assert!(
            ["15", "0s", "-1s", "500y"]
                .iter()
                .all(|text| duration(text).is_err())
        );
    }

    #[test]
    fn a_comma_in_brackets_does_not_split() {
        let list: Several<String> = "cpu,llvmpipe (LLVM 15, 256 bits)".parse().unwrap();
        assert_eq!(list.0, ["cpu", "llvmpipe (LLVM 15, 256 bits)"]);
    }
}
