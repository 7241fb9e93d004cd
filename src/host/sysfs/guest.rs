//! Whether this host is a virtual machine. The processor is not asked: under Hyper-V or Xen it says
//! so on a host that has its cards to itself.

use std::path::Path;

use crate::os::read_text;

/// Parts of what hypervisors and clouds give as the maker or the product, in lower case.
const MARKS: [&str; 21] = [
    "qemu",
    "kvm",
    "vmware",
    "virtual",
    "kubevirt",
    "tencent cloud",
    "red hat",
    "hvm domu",
    "bochs",
    "bhyve",
    "parallels",
    "hypervisor",
    "openstack",
    "ovirt",
    "ahv",
    "amazon ec2",
    "google compute",
    "alibaba cloud",
    "droplet",
    "vserver",
    "scaleway",
];

pub fn is_virtual(sysfs: &Path) -> bool {
    let read = |file| read_text(sysfs.join("class/dmi/id").join(file)).unwrap_or_default();
    let names = (read("sys_vendor") + " " + &read("product_name")).to_lowercase();
    // Amazon's whole machines have the same maker, and names such as `g4dn.metal`.
    MARKS.iter().any(|mark| names.contains(mark)) && !names.contains(".metal")
}
