//! What the kernel says of the cards on the PCI bus.

mod claim;
mod errors;
mod link;
mod pci;
mod processors;
mod reader;

pub use claim::{settle_domains, slots_of};
pub use pci::{Memory, PciDevice, gpus, has_nvswitch};
pub use processors::processor_cache;
pub use reader::BusReader;
