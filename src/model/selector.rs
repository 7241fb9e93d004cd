//! MATCH: how a user names devices.

use std::str::FromStr;

use derive_more::Display;
use itertools::chain;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use wildmatch::WildMatch;

use super::{Device, DeviceType, Labels, PciAddress, Text};

#[derive(Clone, Debug, PartialEq, Display, Serialize, Deserialize)]
#[display("{typed}")]
#[serde(into = "String", try_from = "String")]
pub struct Selector {
    typed: Text,
    rule: Rule,
}

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Type(DeviceType),
    Uuid(Uuid),
    Address(PciAddress),
    Glob(WildMatch),
}

impl Selector {
    pub fn matches(&self, device: &Device) -> bool {
        self.matches_labels(&device.into())
    }

    pub fn matches_labels(&self, card: &Labels) -> bool {
        let meets_the_rule = match &self.rule {
            Rule::Type(wanted) => card.device_type == Some(*wanted),
            Rule::Uuid(wanted) => card.uuid == Some(*wanted),
            Rule::Address(at) => card.pci_address == Some(*at) || *card.id == at.to_string(),
            Rule::Glob(glob) => {
                let names = [&card.id, &card.name, &card.model, &card.platform];
                chain(names, &card.board).any(|name| glob.matches(&name.to_lowercase()))
            }
        };
        meets_the_rule || chain(&card.serial, &card.unique_id).any(|number| self.is(number))
    }

    pub fn is_address(&self, address: PciAddress) -> bool {
        self.rule == Rule::Address(address)
    }

    /// Whether it was typed as this word, in any case.
    pub fn is(&self, word: &str) -> bool {
        self.typed.eq_ignore_ascii_case(word)
    }

    pub fn text(&self) -> &Text {
        &self.typed
    }
}

impl Rule {
    fn new(lower: &str) -> Self {
        // nvidia-smi puts one of these before a UUID, and lspci leaves out a domain of 0.
        let uuid = lower.strip_prefix("gpu-").or(lower.strip_prefix("mig-"));
        let address =
            PciAddress::try_from(lower.to_owned()).or_else(|_| format!("0:{lower}").try_into());
        if let Ok(device_type) = lower.parse() {
            Self::Type(device_type)
        } else if let Ok(uuid) = uuid.unwrap_or(lower).parse() {
            Self::Uuid(uuid)
        } else if let (Ok(address), true) = (address, lower.contains(':')) {
            Self::Address(address)
        } else {
            Self::Glob(WildMatch::new(lower))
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
        let rule = Rule::new(&typed.to_lowercase());
        Ok(Self { typed, rule })
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.to_string()
    }
}

/// MATCH=COUNT.
#[derive(Clone, Debug, PartialEq, Display, Serialize, Deserialize)]
#[display("{selector}={count}")]
pub struct Expectation {
    pub selector: Selector,
    pub count: usize,
}

impl Expectation {
    /// A software renderer calls itself a GPU, and must not stand in for a lost card.
    pub fn counts(&self, device: &Device) -> bool {
        let wants_gpus = self.selector.rule == Rule::Type(DeviceType::Gpu);
        self.selector.matches(device) && !(wants_gpus && device.description.is_software_renderer())
    }

    /// As `gpu>=2` or `gpu=8 cpu=0`. Release 0.1.0 took these, so they must not stop a service.
    pub fn is_mistyped(&self) -> bool {
        let typed = self.selector.text();
        typed.contains('=') || typed.ends_with(['<', '>', '!', '~', ':'])
    }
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
