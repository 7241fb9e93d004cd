//! The one program that holds every test, built for a device.

use std::ffi::{CStr, CString};

use itertools::Itertools;

use super::layout::{Layout, SETS};
use super::query::Device;
use super::session::{Kernel, Program, Session};
use super::stop::Step;
use crate::model::{CompilerCrash, NumberType, Text};
use crate::properties;

pub struct Kernels {
    pub write: Kernel,
    pub copy: Kernel,
    pub verify: Kernel,
    pub touch: Kernel,
    pub memory_tally: Kernel,
    pub answers_tally: Kernel,
    pub sum: Kernel,
    pub arithmetic: Vec<(NumberType, Kernel)>,
    pub local_memory: Kernel,
    pub atomics: Option<Kernel>,
    /// What the device offers and its compiler does not build, with the cause.
    pub left_out: Option<Text>,
    _program: Program,
}

/// A compiler may also crash on a test that it offers, so the parent follows the attempts.
#[derive(Clone, Copy)]
pub struct Attempts<'a> {
    pub crashed: &'a [CompilerCrash],
    /// Gets the number of the attempt that begins, and None when it is over.
    pub announce: &'a dyn Fn(Option<usize>),
}

impl Attempts<'_> {
    /// Any other program's attempt has this number.
    pub const OF_KERNELS: usize = 3;

    /// Gives the cause if the compiler refuses it, or has crashed on it before.
    pub fn make<T>(&self, attempt: usize, build: impl FnOnce() -> Step<T>) -> Result<T, String> {
        if let Some(crash) = self.crashed.iter().find(|crash| crash.attempt == attempt) {
            return Err(crash.cause.to_string());
        }
        (self.announce)(Some(attempt));
        let built = build();
        (self.announce)(None);
        built.map_err(|stop| stop.refusal().unwrap_or_default())
    }
}

/// A test that needs an extension.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Optional {
    Fp64,
    Atomics,
}

impl Optional {
    fn extension(self) -> &'static str {
        match self {
            Self::Fp64 => "cl_khr_fp64",
            Self::Atomics => "cl_khr_global_int32_base_atomics",
        }
    }
}

impl Kernels {
    /// With as many of the optional tests as the device offers and builds.
    pub fn build(session: &Session, device: &Device, attempts: Attempts) -> Step<Self> {
        use Optional::{Atomics, Fp64};
        const CHOICES: [&[Optional]; Attempts::OF_KERNELS] =
            [&[Fp64, Atomics], &[Fp64], &[Atomics]];
        let is_offered = |test: &Optional| {
            (properties::EXTENSIONS.words(&device.report.properties))
                .any(|listed| listed == test.extension())
        };
        let build = |with: &[Optional], cause: Option<&String>| {
            let mut kernels = Self::build_with(session, device.layout(), with)?;
            let tests = [Fp64, Atomics].into_iter().filter(is_offered);
            let names = tests.filter(|test| !with.contains(test)).join(" and ");
            kernels.left_out = cause.map(|cause| format!("{names} did not build: {cause}").into());
            Ok(kernels)
        };
        let (mut cause, choices) = (None, CHOICES.into_iter().enumerate());
        for (attempt, with) in choices.filter(|(_, with)| with.iter().all(is_offered)) {
            match attempts.make(attempt, || build(with, cause.as_ref())) {
                Ok(kernels) => return Ok(kernels),
                Err(refusal) => cause = cause.or(Some(refusal)),
            }
        }
        build(&[], cause.as_ref())
    }

    fn build_with(session: &Session, layout: Layout, with: &[Optional]) -> Step<Self> {
        let mut types = vec![NumberType::Int32, NumberType::Fp32];
        types.extend(with.contains(&Optional::Fp64).then_some(NumberType::Fp64));
        let has_atomics = with.contains(&Optional::Atomics);

        let Layout { lanes, steps, .. } = layout;
        let mut source = format!("#define LANES {lanes}\n#define STEPS {steps}\n");
        for test in with {
            source += &format!("#pragma OPENCL EXTENSION {} : enable\n", test.extension());
        }
        source += include_str!("memory.cl");
        source += include_str!("tally.cl");
        source.extend(types.iter().map(|&of| arithmetic_source(of, layout)));
        source += include_str!("local_memory.cl");
        source.extend(has_atomics.then_some(include_str!("atomics.cl")));

        let program = session.compile(&source)?;
        let kernel = |name: &CStr| session.kernel(&program, name);
        let of_type = |of| {
            let name = CString::new(arithmetic_name(of)).unwrap_or_default();
            Ok((of, kernel(&name)?))
        };
        Ok(Self {
            write: kernel(c"memory_write")?,
            copy: kernel(c"memory_copy")?,
            verify: kernel(c"memory_verify")?,
            touch: kernel(c"touch")?,
            memory_tally: kernel(c"memory_tally")?,
            answers_tally: kernel(c"answers_tally")?,
            sum: kernel(c"tally_sum")?,
            arithmetic: types.into_iter().map(of_type).collect::<Step<_>>()?,
            local_memory: kernel(c"exchange")?,
            atomics: has_atomics.then(|| kernel(c"tally")).transpose()?,
            left_out: None,
            _program: program,
        })
    }
}

fn arithmetic_name(of: NumberType) -> String {
    format!("arithmetic_{of}")
}

fn arithmetic_source(of: NumberType, layout: Layout) -> String {
    let (scalar, bits) = match of {
        NumberType::Int32 => ("uint", "uint"),
        NumberType::Fp32 => ("float", "uint"),
        NumberType::Fp64 => ("double", "ulong"),
    };
    let (name, width) = (arithmetic_name(of), layout.width(of));
    let lanes = if width == 1 {
        String::new()
    } else {
        width.to_string()
    };
    format!(
        "#define NAME {name}\n#define VECTOR {scalar}{lanes}\n#define WIDTH {width}\n\
         #define BITS {bits}\n#define BITS_VECTOR {bits}{lanes}\n#define AS_BITS as_{bits}{lanes}\n\
         #define SETS {SETS}\n{}",
        include_str!("arithmetic.cl")
    )
}
