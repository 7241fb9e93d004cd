//! The speeds that a probe measures.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{label_values, units};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Figure {
    /// In bytes a second.
    Bandwidth(Operation),
    /// In operations a second.
    Rate(NumberType),
}

impl Figure {
    pub fn all() -> impl Iterator<Item = Self> {
        let bandwidths = Operation::VARIANTS.iter().copied().map(Self::Bandwidth);
        bandwidths.chain(NumberType::VARIANTS.iter().copied().map(Self::Rate))
    }

    /// Crosses the link to the host, so its speed depends on the slot as well as on the card.
    pub fn is_transfer(self) -> bool {
        matches!(
            self,
            Self::Bandwidth(Operation::HostToDevice | Operation::DeviceToHost)
        )
    }

    /// For a column or a list.
    pub fn label(self) -> String {
        match self {
            Self::Bandwidth(Operation::HostToDevice) => "to device".into(),
            Self::Bandwidth(Operation::DeviceToHost) => "to host".into(),
            _ => self.name(),
        }
    }

    /// For a sentence.
    pub fn name(self) -> String {
        match self {
            Self::Bandwidth(operation) => units::in_words(operation),
            Self::Rate(of) => of.to_string(),
        }
    }

    pub fn with_unit(self, value: f64) -> String {
        match self {
            Self::Bandwidth(_) => units::speed(value),
            Self::Rate(_) => units::rate(value),
        }
    }
}

label_values! {
    pub enum Operation {
        Read,
        Write,
        Copy,
        HostToDevice,
        DeviceToHost,
    }
}

label_values! {
    pub enum NumberType {
        Int32,
        Fp32,
        Fp64,
    }
}

impl NumberType {
    pub fn bytes(self) -> usize {
        match self {
            Self::Int32 | Self::Fp32 => 4,
            Self::Fp64 => 8,
        }
    }
}
