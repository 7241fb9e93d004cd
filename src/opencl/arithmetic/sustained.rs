//! Launches of one arithmetic test back to back, whose answers the device compares itself.

use std::time::{Duration, Instant};

use super::Arithmetic;
use crate::model::ProbeOutcome;
use crate::opencl::layout::SETS;
use crate::opencl::session::{Buffer, arguments};
use crate::opencl::stop::{Step, Stop};
use crate::opencl::stream::Stream;
use crate::opencl::tally::Tally;

pub struct Sustained<'a> {
    pub test: Arithmetic<'a>,
    answers: Buffer,
    tally: Tally<'a>,
    stream: Stream<'a>,
    /// In the last run.
    launch_time: Duration,
}

impl<'a> Sustained<'a> {
    pub fn new(test: Arithmetic<'a>) -> Step<Self> {
        let bench = test.bench;
        Ok(Self {
            answers: bench.buffer(SETS)?,
            tally: Tally::new(bench, test.shape().0 * test.group)?,
            stream: Stream::new(bench),
            launch_time: Duration::MAX,
            test,
        })
    }

    /// Works on fresh inputs for about this long, and gives the operations a second.
    pub fn run(&mut self, time: Duration) -> Step<f64> {
        let (test, bench) = (&self.test, self.test.bench);
        bench.upload(&self.answers, 0, &test.upload_new_inputs()?)?;
        let (shape, check) = ((test.shape().0, test.group), &bench.kernels.answers_tally);
        let (items, group) = (shape.0 * shape.1, bench.group_for(check, test.group));
        let launches = (time.div_duration_f64(self.launch_time) as u32).max(1);
        let (stream, began) = (&mut self.stream, Instant::now());
        for _ in 0..launches {
            stream.push(test.kernel, &test.arguments(), shape, None)?;
            let words = [SETS as u32, self.tally.salt(items)];
            let arguments = arguments(&[&test.results, &self.answers, &self.tally.words], &words);
            stream.push(check, &arguments, (items / group, group), None)?;
        }
        if !self.tally.is_clean(stream)? {
            // If it does so again, the host can say which answers differ.
            if let Err(Stop::Concluded(outcome)) = test.launch()
                && matches!(*outcome, ProbeOutcome::Failed(_))
            {
                return Err(Stop::Concluded(outcome));
            }
            let what = "an answer differed or was lacking in a run of launches, and none when the host repeated one";
            return Err(ProbeOutcome::wrong_result(&test.unit(), what).into());
        }
        self.launch_time = (began.elapsed() / launches).max(Duration::from_micros(1));
        Ok(test.operations() as f64 / self.launch_time.as_secs_f64())
    }
}
