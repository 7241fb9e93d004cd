//! What a burn-in is asked for, and what it finds.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Text;
use super::units::counted;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BurnIn {
    pub length: Duration,
    pub memory: MemoryShare,
    /// The devices in this burn-in that use the host's memory.
    pub sharers: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MemoryShare {
    /// Of what is free.
    Percent(f64),
    Bytes(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// 0 until a whole pass has been verified.
    pub tested_bytes: u64,
    pub passes: u64,
    pub verified_bytes_per_second: Option<f64>,
    /// Of fp32 in the latest turn, in operations a second, and as a share of that in the first.
    pub end_rate: Option<f64>,
    pub rate_end_to_start: Option<f64>,
    pub damage: Option<Damage>,
    pub notes: Vec<Text>,
}

/// Wrong words in a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Damage {
    /// Of the first, in bytes from the start of the memory under test.
    pub offset: u64,
    /// Each bit that was wrong in any of them.
    pub bits: u32,
    pub words: u64,
    pub seen_by: SeenBy,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SeenBy {
    /// The host has read the wrong words itself.
    Host,
    /// A kernel found them, and the host then did not. The offset is that of a work group, and the
    /// count is that of work items.
    KernelOnly,
}

impl Damage {
    pub fn of_word(index: usize, bits: u32) -> Self {
        Self {
            offset: 4 * index as u64,
            bits,
            words: 1,
            seen_by: SeenBy::Host,
        }
    }

    pub fn and(self, later: Self) -> Self {
        Self {
            bits: self.bits | later.bits,
            words: self.words + later.words,
            ..self
        }
    }

    pub fn bits_in_hex(self) -> String {
        format!("{:#010x}", self.bits)
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (offset, bits) = (self.offset, self.bits_in_hex());
        let words = counted(self.words as usize, "wrong word");
        match self.seen_by {
            SeenBy::Host => write!(
                formatter,
                "{words} from offset {offset:#x}, in the bits {bits}"
            ),
            SeenBy::KernelOnly => write!(
                formatter,
                "a kernel saw at least {words} after offset {offset:#x}, in the bits {bits}, which a second reading did not find"
            ),
        }
    }
}
