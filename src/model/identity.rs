//! What tells one card from another, wherever it is.

/// Names a device within one process, through any change of its labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub u64);
