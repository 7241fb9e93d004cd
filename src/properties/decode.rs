//! A reply's bytes to a value. A reply of the wrong length is no answer.

use super::{Kind, Width};
use crate::model::{Text, Value};

/// Longer than any real name; keeps a garbled one from swelling every series.
const MAX_CHARACTERS: usize = 256;
const MAX_LIST_LENGTH: usize = 1 << 16;
const MAX_ELEMENTS: usize = 16;
const AMD_TOPOLOGY_IS_PCIE: u64 = 1;

impl Kind {
    pub fn decode(self, reply: &[u8]) -> Option<Value> {
        if reply.is_empty() {
            return None;
        }
        Some(match self {
            Self::Text => Value::Text(Text::from_c_bytes(reply).shortened(MAX_CHARACTERS)),
            Self::Words => Value::Text(Text::from_c_bytes(reply).shortened(MAX_LIST_LENGTH)),
            Self::Bool | Self::Choice(_) => Value::Number(Width::U32.one(reply)?),
            Self::Flags(_) => Value::Number(Width::U64.one(reply)?),
            Self::Number(width, _) => Value::Number(width.one(reply)?),
            Self::Sizes | Self::FreeMemory => Value::Numbers(Width::Size.many(reply)?),
            Self::Uuid => {
                let uuid = uuid::Uuid::from_slice(reply).ok()?;
                Value::Text(uuid.simple().to_string().into())
            }
            Self::PciBusInfo => Value::Numbers(Width::U32.many(reply).filter(|n| n.len() == 4)?),
            Self::AmdTopology => {
                let reply: &[u8; 24] = reply.try_into().ok()?;
                if Width::U32.one(&reply[..4])? != AMD_TOPOLOGY_IS_PCIE {
                    return None;
                }
                Value::Numbers(reply[21..].iter().map(|&byte| byte.into()).collect())
            }
        })
    }
}

impl Width {
    fn bytes(self) -> usize {
        match self {
            Self::U32 => 4,
            Self::U64 => 8,
            Self::Size => size_of::<usize>(),
        }
    }

    pub fn one(self, reply: &[u8]) -> Option<u64> {
        match self.bytes() {
            4 => Some(u32::from_ne_bytes(reply.try_into().ok()?).into()),
            _ => Some(u64::from_ne_bytes(reply.try_into().ok()?)),
        }
    }

    fn many(self, reply: &[u8]) -> Option<Vec<u64>> {
        let elements = reply.chunks(self.bytes());
        if elements.len() > MAX_ELEMENTS {
            return None;
        }
        elements.map(|element| self.one(element)).collect()
    }
}
