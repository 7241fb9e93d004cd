//! A context, a queue and what lives in them, with OpenCL 1.0 calls only. opencl3's own
//! wrappers panic when a release fails, so these hold its raw handles.
#![expect(unsafe_code, reason = "it calls a driver")]

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use opencl3::context::context::{CL_CONTEXT_PLATFORM, create_context, release_context};
use opencl3::error_codes::CL_INVALID_VALUE;
use opencl3::types::{CL_BLOCKING, cl_device_id, cl_event, cl_int, cl_mem_flags};
use opencl3::{command_queue as queue, event, kernel, memory, program};

use super::error::in_call;
use super::query::Device;
use super::stop::{Step, Stop};
use crate::model::Text;
use crate::properties::Width;

const LAUNCH: &str = "clEnqueueNDRangeKernel";
const MAX_BUILD_LOG_LENGTH: usize = 2000;

type Release = unsafe fn(*mut c_void) -> Result<(), cl_int>;

/// A driver's object, released when dropped.
struct Owned {
    raw: *mut c_void,
    release: Release,
}

impl Owned {
    fn new(call: &'static str, made: Result<*mut c_void, cl_int>, release: Release) -> Step<Self> {
        let raw = made.map_err(in_call(call))?;
        Ok(Self { raw, release })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `raw` came from the call that `release` undoes, and is released only here.
        // A failure changes no result, and the process is about to end.
        let _ = unsafe { (self.release)(self.raw) };
    }
}

/// Called before each launch. An error ends the work there, with the driver at rest.
pub type Checkpoint<'a> = &'a dyn Fn() -> Step<()>;
/// Work groups, and the items of each.
pub type Shape = (usize, usize);

pub struct Program(Owned);
pub struct Kernel(Owned);
pub struct Buffer(Owned);

pub enum Argument<'a> {
    Buffer(&'a Buffer),
    Word(u32),
    LocalWords(usize),
}

/// For a kernel that takes its buffers first, and then its words.
pub fn arguments<'a>(buffers: &[&'a Buffer], words: &[u32]) -> Vec<Argument<'a>> {
    let buffers = buffers.iter().copied().map(Argument::Buffer);
    let words = words.iter().copied().map(Argument::Word);
    buffers.chain(words).collect()
}

/// How long one command took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub wall: Duration,
    /// By the device's timer, which may be absent or wrong.
    pub device: Option<Duration>,
}

impl Timing {
    pub fn slower(self, other: Self) -> Self {
        std::cmp::max_by_key(self, other, |timing| timing.wall)
    }
}

pub struct Session<'a> {
    checkpoint: Checkpoint<'a>,
    device: cl_device_id,
    // Fields drop in order: the queue before its context.
    queue: Owned,
    context: Owned,
}

impl<'a> Session<'a> {
    pub fn open(device: &Device, checkpoint: Checkpoint<'a>) -> Step<Self> {
        let properties = [CL_CONTEXT_PLATFORM, device.platform as isize, 0];
        let made = create_context(&[device.id], properties.as_ptr(), None, null_mut());
        let context = Owned::new("clCreateContext", made, release_context)?;
        // SAFETY: the context was made for this device. The form with a property list
        // would crash a driver older than 2.0.
        let create = |flags| unsafe { queue::create_command_queue(context.raw, device.id, flags) };
        let made = create(queue::CL_QUEUE_PROFILING_ENABLE).or_else(|_| create(0));
        let queue = Owned::new("clCreateCommandQueue", made, queue::release_command_queue)?;
        Ok(Self {
            checkpoint,
            device: device.id,
            queue,
            context,
        })
    }

    pub fn compile(&self, source: &str) -> Step<Program> {
        let made = program::create_program_with_source(self.context.raw, &[source]);
        let owned = Owned::new("clCreateProgramWithSource", made, program::release_program)?;
        let built = program::build_program(owned.raw, &[self.device], c"", None, null_mut());
        let Err(error) = built.map_err(in_call("clBuildProgram")) else {
            return Ok(Program(owned));
        };
        let code = program::CL_PROGRAM_BUILD_LOG;
        let log = program::get_program_build_data(owned.raw, self.device, code).unwrap_or_default();
        let detail = match &*Text::from_c_bytes(&log).shortened(MAX_BUILD_LOG_LENGTH) {
            "" => String::new(),
            log => format!(". Build log: {log}"),
        };
        Err(Stop::Refused { error, detail })
    }

    pub fn kernel(&self, program: &Program, name: &CStr) -> Step<Kernel> {
        let made = kernel::create_kernel(program.0.raw, name);
        Owned::new("clCreateKernel", made, kernel::release_kernel).map(Kernel)
    }

    pub fn largest_group(&self, of: &Kernel) -> Option<u64> {
        let code = kernel::CL_KERNEL_WORK_GROUP_SIZE;
        Width::Size.one(&kernel::get_kernel_work_group_data(of.0.raw, self.device, code).ok()?)
    }

    pub fn buffer(&self, words: usize) -> Step<Buffer> {
        self.allocate(memory::CL_MEM_READ_WRITE, words * 4)
    }

    fn allocate(&self, flags: cl_mem_flags, bytes: usize) -> Step<Buffer> {
        // SAFETY: no host pointer is given.
        let made = unsafe { memory::create_buffer(self.context.raw, flags, bytes, null_mut()) };
        Owned::new("clCreateBuffer", made, memory::release_mem_object).map(Buffer)
    }

    /// Host memory that the device reaches at the link's full speed.
    pub fn pinned(&self, words: usize) -> Step<Pinned<'_>> {
        let kind = memory::CL_MEM_READ_WRITE | memory::CL_MEM_ALLOC_HOST_PTR;
        let buffer = self.allocate(kind, words * 4)?;
        let mut start = null_mut();
        let flags = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
        // SAFETY: the range is the whole buffer.
        self.run("clEnqueueMapBuffer", || unsafe {
            queue::enqueue_map_buffer(
                self.queue.raw,
                buffer.0.raw,
                CL_BLOCKING,
                flags,
                0,
                words * 4,
                &mut start,
                0,
                null(),
            )
        })?;
        let start = start.cast::<u32>();
        if start.is_null() || !start.is_aligned() {
            return Err(in_call("clEnqueueMapBuffer")(CL_INVALID_VALUE).into());
        }
        Ok(Pinned {
            session: self,
            buffer,
            start,
            words,
        })
    }

    /// Runs a kernel to its end.
    pub fn launch(&self, kernel: &Kernel, arguments: &[Argument], shape: Shape) -> Step<Timing> {
        self.prepare(kernel, arguments)?;
        self.run(LAUNCH, || self.enqueue(kernel, shape))
    }

    /// Sets a kernel going behind those that are queued.
    pub fn start(&self, kernel: &Kernel, arguments: &[Argument], shape: Shape) -> Step<Command> {
        self.prepare(kernel, arguments)?;
        let command = Command::new(LAUNCH, self.enqueue(kernel, shape))?;
        queue::flush(self.queue.raw).map_err(in_call("clFlush"))?;
        Ok(command)
    }

    fn prepare(&self, kernel: &Kernel, arguments: &[Argument]) -> Step<()> {
        (self.checkpoint)()?;
        for (index, argument) in (0..).zip(arguments) {
            let (size, value) = match argument {
                Argument::Buffer(buffer) => {
                    (size_of::<*mut c_void>(), (&raw const buffer.0.raw).cast())
                }
                Argument::Word(word) => (size_of::<u32>(), std::ptr::from_ref(word).cast()),
                Argument::LocalWords(words) => (words * 4, null()),
            };
            // SAFETY: `value` points at `size` bytes, which the driver copies, or is null for local memory.
            unsafe { kernel::set_kernel_arg(kernel.0.raw, index, size, value) }
                .map_err(in_call("clSetKernelArg"))?;
        }
        Ok(())
    }

    fn enqueue(&self, kernel: &Kernel, (groups, group): Shape) -> Result<cl_event, cl_int> {
        // SAFETY: one dimension, with one size behind each pointer.
        unsafe {
            queue::enqueue_nd_range_kernel(
                self.queue.raw,
                kernel.0.raw,
                1,
                null(),
                &(groups * group),
                &group,
                0,
                null(),
            )
        }
    }

    pub fn download(&self, from: &Buffer, first_word: usize, into: &mut [u32]) -> Step<Timing> {
        let (offset, bytes) = (first_word * 4, size_of_val(into));
        // SAFETY: the call blocks, so `into` outlives the driver's use of it.
        self.run("clEnqueueReadBuffer", || unsafe {
            queue::enqueue_read_buffer(
                self.queue.raw,
                from.0.raw,
                CL_BLOCKING,
                offset,
                bytes,
                into.as_mut_ptr().cast(),
                0,
                null(),
            )
        })
    }

    pub fn upload(&self, to: &Buffer, first_word: usize, words: &[u32]) -> Step<Timing> {
        let (offset, bytes) = (first_word * 4, size_of_val(words));
        // SAFETY: the call blocks, so `words` outlives the driver's use of it.
        self.run("clEnqueueWriteBuffer", || unsafe {
            queue::enqueue_write_buffer(
                self.queue.raw,
                to.0.raw,
                CL_BLOCKING,
                offset,
                bytes,
                words.as_ptr().cast(),
                0,
                null(),
            )
        })
    }

    /// Enqueues one command and waits for it.
    fn run(
        &self,
        call: &'static str,
        enqueue: impl FnOnce() -> Result<cl_event, cl_int>,
    ) -> Step<Timing> {
        let began = Instant::now();
        let command = Command::new(call, enqueue())?;
        let finished = queue::finish(self.queue.raw);
        let wall = began.elapsed();
        let device = command.outcome()?;
        finished.map_err(in_call("clFinish"))?;
        Ok(Timing { wall, device })
    }
}

/// A command that the queue has accepted.
pub struct Command {
    call: &'static str,
    event: Owned,
}

impl Command {
    fn new(call: &'static str, enqueued: Result<cl_event, cl_int>) -> Step<Self> {
        let event = Owned::new(call, enqueued, event::release_event)?;
        Ok(Self { call, event })
    }

    pub fn wait(&self) -> Step<()> {
        Ok(event::wait_for_events(&[self.event.raw]).map_err(in_call("clWaitForEvents"))?)
    }

    /// Once it has ended: its time by the device's timer. It can still have failed, for one when
    /// memory is claimed at first use.
    pub fn outcome(&self) -> Step<Option<Duration>> {
        let status =
            event::get_event_data(self.event.raw, event::CL_EVENT_COMMAND_EXECUTION_STATUS);
        if let Ok(bytes) = status
            && let Ok(status @ ..0) = bytes.try_into().map(cl_int::from_ne_bytes)
        {
            return Err(in_call(self.call)(status).into());
        }
        let stamp =
            |code| Width::U64.one(&event::get_event_profiling_data(self.event.raw, code).ok()?);
        let time = || {
            stamp(event::CL_PROFILING_COMMAND_END)?
                .checked_sub(stamp(event::CL_PROFILING_COMMAND_START)?)
        };
        Ok(time().map(Duration::from_nanos))
    }
}

pub struct Pinned<'a> {
    session: &'a Session<'a>,
    buffer: Buffer,
    start: *mut u32,
    words: usize,
}

impl AsMut<[u32]> for Pinned<'_> {
    fn as_mut(&mut self) -> &mut [u32] {
        // SAFETY: `start` is aligned and mapped for `words` words until this value drops.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.words) }
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        // SAFETY: `start` is this buffer's mapping, and no slice of it outlives this value.
        let _ = self.session.run("clEnqueueUnmapMemObject", || unsafe {
            queue::enqueue_unmap_mem_object(
                self.session.queue.raw,
                self.buffer.0.raw,
                self.start.cast(),
                0,
                null(),
            )
        });
    }
}
