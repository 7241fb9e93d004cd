//! MATCH: how a user names devices.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use super::{Device, DeviceType, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    typed: Text,
    rule: Rule,
}

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Type(DeviceType),
    Glob(WildMatch),
}

impl Selector {
    pub fn matches(&self, device: &Device) -> bool {
        let description = &device.description;
        match &self.rule {
            Rule::Type(wanted) => description.device_type == Some(*wanted),
            Rule::Glob(glob) => [
                &device.id,
                &description.name,
                &description.model,
                &description.platform,
            ]
            .iter()
            .any(|text| glob.matches(&text.to_lowercase())),
        }
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let typed = Text::new(text);
        if typed.is_empty() {
            return Err("give a device type, a device_id, or a glob such as 'tesla*'".into());
        }
        let lower = typed.to_lowercase();
        let rule = match lower.parse() {
            Ok(device_type) => Rule::Type(device_type),
            Err(_) => Rule::Glob(WildMatch::new(&lower)),
        };
        Ok(Self { typed, rule })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.typed.fmt(formatter)
    }
}

/// MATCH=COUNT.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    pub selector: Selector,
    pub count: usize,
}

impl FromStr for Expectation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (selector, count) = text
            .rsplit_once('=')
            .ok_or("write it as MATCH=COUNT, for example gpu=8")?;
        let count = count.trim().parse();
        Ok(Self {
            selector: selector.parse()?,
            count: count.map_err(|_| "COUNT must be a whole number, as in gpu=8")?,
        })
    }
}
