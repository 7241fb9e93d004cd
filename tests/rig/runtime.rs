//! The real OpenCL runtimes that the tests run on.

use super::repository;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runtime {
    Pocl,
    Rusticl,
    Clover,
    Oclgrind,
    /// Installed by `tests/tools/install.sh slow`, like `Intel`.
    Pocl7,
    Intel,
}

impl Runtime {
    pub fn library(self) -> String {
        let unpacked = |path| repository("target/tools").join(path).display().to_string();
        match self {
            Self::Pocl => "libpocl.so.2".into(),
            Self::Rusticl => "libRusticlOpenCL.so.1".into(),
            Self::Clover => "libMesaOpenCL.so.1".into(),
            Self::Oclgrind => "/usr/lib/oclgrind/liboclgrind-rt-icd.so".into(),
            Self::Pocl7 => unpacked("pocl/lib/libpocl.so.2"),
            Self::Intel => unpacked("intel/lib/intel-ocl-cpu/libintelocl.so"),
        }
    }

    /// The variables without which it shows no device, or checks less than it can.
    pub fn environment(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Rusticl => &[("RUSTICL_ENABLE", "llvmpipe")],
            Self::Clover => &[("LP_CL", "1")],
            Self::Oclgrind => &[("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_CHECK_API", "1")],
            Self::Pocl | Self::Pocl7 | Self::Intel => &[],
        }
    }
}
