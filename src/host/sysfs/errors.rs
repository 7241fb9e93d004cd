//! The kernel's counts of a card's errors.

use std::path::Path;

use super::link::{bridge_above, is_bridge};
use super::pci::PciDevice;
use super::{entries, name};
use crate::model::{ErrorCount, Errors, KernelCounts, PciAddress};
use crate::os::{self, read_text};

const AUDIO_CLASS: &str = "0x0403";
/// Each file with the line that has its total. The other lines differ between kernels, and do not
/// add up. A card's fatal error may show only in its root port's file, which is one number.
const LINK_FILES: [(Errors, &str, Option<&str>); 4] = [
    (Errors::FatalLink, "aer_dev_fatal", Some("TOTAL_ERR_FATAL")),
    (
        Errors::CorrectedLink,
        "aer_dev_correctable",
        Some("TOTAL_ERR_COR"),
    ),
    (Errors::FatalLink, "aer_rootport_total_err_fatal", None),
    (Errors::CorrectedLink, "aer_rootport_total_err_cor", None),
];

impl PciDevice {
    pub(super) fn counts(&self) -> KernelCounts {
        let mut all = Vec::new();
        // Reading these would wake the card.
        if !self.is_asleep() {
            all.extend(entries(&self.folder.join("ras")).filter_map(|file| uncorrectable(&file)));
        }
        if let Ok(card) = self.folder.canonicalize() {
            let is_its_own = |port: &&Path| leads_only_to(port, self.address);
            let way = std::iter::successors(Some(&*card), |it| bridge_above(it).filter(is_its_own));
            all.extend(way.flat_map(of_link));
        }
        KernelCounts {
            all,
            uptime: os::uptime(),
        }
    }
}

/// amdgpu has a file for each block of the chip.
fn uncorrectable(file: &Path) -> Option<ErrorCount> {
    let name = name(file).filter(|name| name.ends_with("_err_count"))?;
    Some(ErrorCount {
        of: Errors::Uncorrectable,
        source: format!("ras/{name}").into(),
        count: os::field(&read_text(file)?, "ue:")?,
    })
}

fn of_link(device: &Path) -> impl Iterator<Item = ErrorCount> {
    LINK_FILES.into_iter().filter_map(|(of, file, line)| {
        let text = read_text(device.join(file))?;
        Some(ErrorCount {
            of,
            source: format!("{file} of {}", name(device)?).into(),
            count: line.map_or_else(|| text.trim().parse().ok(), |line| os::field(&text, line))?,
        })
    })
}

/// The card's other functions, and the sound device behind a switch on the card, are part of it.
fn leads_only_to(port: &Path, card: PciAddress) -> bool {
    entries(port).all(|below| {
        match name(&below).and_then(|name| PciAddress::try_from(name.to_owned()).ok()) {
            None => true,
            Some(address) if address.first_function() == card.first_function() => true,
            Some(_) if is_bridge(&below) => leads_only_to(&below, card),
            Some(_) => read_text(below.join("class")).is_some_and(|it| it.starts_with(AUDIO_CLASS)),
        }
    })
}
