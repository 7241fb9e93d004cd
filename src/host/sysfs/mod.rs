//! What the kernel says of the cards on the PCI bus.

mod claim;
mod errors;
mod guest;
mod link;
mod pci;
mod processors;
mod reader;
mod usage;

use std::path::Path;

use crate::os::entries;

pub use claim::{settle_domains, slots_of};
pub use pci::{PciDevice, gpus, has_nvswitch};
pub use processors::processor_cache;
pub use reader::BusReader;
pub use usage::Memory;

fn name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}
