//! What the kernel says of the cards on the PCI bus.

mod claim;
mod link;
mod pci;
mod processors;
mod reader;

pub use claim::{settle_domains, slots_of};
pub use pci::{PciDevice, gpus};
pub use processors::processor_cache;
pub use reader::BusReader;
