//! Fresh inputs for arithmetic.cl, and the exact answers to them.
//!
//! A step is `y += m * z; z -= y`, and adds a multiple of `y` to each of six sums. It can be undone,
//! so no error is forgotten. Integers wrap around, with a random `m`.
//!
//! Floating point is exact while every value is an integer below 2^P, where P is the precision.
//! With `m` = 3, `y` and `z` repeat after three steps, and the three values of `y` add up to zero.
//! So with `y` and `z` below B at the start, no product passes 5aB and no sum moves by more than
//! 10aB. The inputs keep aB below 2^(P-4). `count` proves the number of rounds.

use std::num::Wrapping;

use fastrand::Rng;
use itertools::iproduct;

use crate::model::NumberType;
use crate::opencl::layout::SETS;

/// In one lane. A multiply-add counts as two.
pub const OPERATIONS_IN_A_ROUND: usize = 2 * (3 + 2 * SUMS) + 1;
pub const VECTORS_IN_A_SET: usize = 4 + 2 * SUMS;
const SUMS: usize = 6;

type Integer = Wrapping<i64>;

/// One lane's variables, by their names in the kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Lane {
    count: Integer,
    y: Integer,
    z: Integer,
    a: [Integer; SUMS],
    s: [Integer; SUMS],
}

pub struct Inputs {
    of: NumberType,
    m: Integer,
    /// The lanes of each set.
    sets: Vec<Vec<Lane>>,
}

impl Inputs {
    pub fn random(of: NumberType, width: usize, random: &mut Rng) -> Self {
        let m = if precision(of).is_some() {
            3
        } else {
            random.i64(..) | 1
        };
        let mut set = |_| (0..width).map(|_| Lane::random(of, random)).collect();
        Self {
            of,
            m: Wrapping(m),
            sets: (0..SETS).map(&mut set).collect(),
        }
    }

    /// As the kernel reads them.
    pub fn words(&self) -> Vec<u32> {
        let mut words = Vec::new();
        for (lanes, vector) in iproduct!(&self.sets, 0..VECTORS_IN_A_SET) {
            for lane in lanes {
                let value = match vector {
                    0..4 => [self.m, lane.count, lane.y, lane.z][vector],
                    4..10 => lane.a[vector - 4],
                    _ => lane.s[vector - 10],
                };
                let bits = bits(self.of, value);
                words.push(bits as u32);
                words.extend((self.of == NumberType::Fp64).then_some((bits >> 32) as u32));
            }
        }
        words
    }

    /// What a work item writes, for each set.
    pub fn answers(&self, rounds: usize) -> Vec<u32> {
        let mask = u64::MAX >> (64 - 8 * self.of.bytes());
        let mix = |digest: u64, value: u64| {
            let stirred = (digest ^ (digest >> 15)).wrapping_mul(31);
            stirred.wrapping_add(value) & mask
        };
        let course = Course::of(self.m, rounds);
        let of_lane = |lane: &Lane| {
            let Lane { count, y, z, s, .. } = course.end_of(lane);
            let values = [count, y, z].into_iter().chain(s);
            values.map(|value| bits(self.of, value)).fold(0, mix)
        };
        let of_set = |lanes: &Vec<Lane>| lanes.iter().map(of_lane).fold(0, mix);
        let to_word = |digest: u64| (digest ^ (digest >> 32)) as u32;
        self.sets.iter().map(of_set).map(to_word).collect()
    }
}

impl Lane {
    fn random(of: NumberType, random: &mut Rng) -> Self {
        let [factor, oscillator, sum] = match precision(of) {
            None => [1 << 32; 3],
            Some(bits) => {
                // Either operand of a product gets its turn to be the long one.
                let factor_bits = random.u32(2..bits - 5);
                let oscillator_bits = bits - 4 - factor_bits;
                [1 << factor_bits, 1 << oscillator_bits, 6 << (bits - 4)]
            }
        };
        let mut below = |bound: i64| Wrapping(random.i64(1..bound));
        Self {
            count: below(sum),
            y: below(oscillator),
            z: below(oscillator),
            a: [factor; SUMS].map(&mut below),
            s: [sum; SUMS].map(&mut below),
        }
    }
}

/// What the loop makes of `y` = 1 and of `z` = 1. It is linear, so every lane follows from these.
struct Course {
    counted: Integer,
    /// For each: the last `y` and `z`, and the totals of `y` over first and over second steps.
    ends: [[Integer; 4]; 2],
}

impl Course {
    fn of(m: Integer, rounds: usize) -> Self {
        let run = |start: [i64; 2]| {
            let ([mut y, mut z], mut totals) = (start.map(Wrapping), [Wrapping(0); 2]);
            for step in 0..2 * rounds {
                y += m * z;
                z -= y;
                totals[step % 2] += y;
            }
            [y, z, totals[0], totals[1]]
        };
        Self {
            counted: m * Wrapping(rounds as i64),
            ends: [[1, 0], [0, 1]].map(run),
        }
    }

    fn end_of(&self, lane: &Lane) -> Lane {
        let [of_y, of_z] = self.ends;
        let [y, z, first, second] = std::array::from_fn(|at| of_y[at] * lane.y + of_z[at] * lane.z);
        let sum = |at: usize| lane.s[at] + lane.a[at] * first + lane.a[SUMS - 1 - at] * second;
        Lane {
            count: lane.count + self.counted,
            y,
            z,
            a: lane.a,
            s: std::array::from_fn(sum),
        }
    }
}

fn precision(of: NumberType) -> Option<u32> {
    match of {
        NumberType::Int32 => None,
        NumberType::Fp32 => Some(f32::MANTISSA_DIGITS),
        NumberType::Fp64 => Some(f64::MANTISSA_DIGITS),
    }
}

fn bits(of: NumberType, Wrapping(value): Integer) -> u64 {
    match of {
        NumberType::Int32 => u64::from(value as u32),
        NumberType::Fp32 => u64::from((value as f32).to_bits()),
        NumberType::Fp64 => (value as f64).to_bits(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::arithmetic::MAX_ROUNDS;

    /// Runs the kernel's loop, and shows each product and sum to `see`.
    fn run(mut lane: Lane, m: Integer, rounds: usize, mut see: impl FnMut(Integer)) -> Lane {
        for step in 0..2 * rounds {
            see(m * lane.z);
            lane.y += m * lane.z;
            lane.z -= lane.y;
            for at in 0..SUMS {
                let product = lane.a[[at, SUMS - 1 - at][step % 2]] * lane.y;
                lane.s[at] += product;
                [product, lane.s[at], lane.y, lane.z]
                    .into_iter()
                    .for_each(&mut see);
            }
            lane.count += m * Wrapping(step as i64 % 2);
        }
        lane
    }

    #[test]
    fn the_short_cut_gives_what_the_loop_gives() {
        let random = &mut Rng::with_seed(1);
        for of in [NumberType::Int32, NumberType::Fp32, NumberType::Fp64] {
            for rounds in [1, 2, 3, 100] {
                let Inputs { m, sets, .. } = Inputs::random(of, 2, random);
                for lane in sets.into_iter().flatten() {
                    assert_eq!(
                        Course::of(m, rounds).end_of(&lane),
                        run(lane, m, rounds, drop)
                    );
                }
            }
        }
    }

    #[test]
    fn floating_point_never_rounds_and_fills_its_mantissa() {
        let random = &mut Rng::with_seed(2);
        for of in [NumberType::Fp32, NumberType::Fp64] {
            let (limit, mut largest) = (1_i64 << precision(of).unwrap(), 0);
            for _ in 0..20_000 {
                let lane = Lane::random(of, random);
                // Three rounds are a whole period.
                let end = run(lane, Wrapping(3), 3, |value| {
                    largest = largest.max(value.0.abs())
                });
                assert_eq!((end.y, end.z, end.s), (lane.y, lane.z, lane.s));
                assert!(lane.count.0 + 3 * (MAX_ROUNDS as i64) < limit);
            }
            assert!((limit / 2..limit).contains(&largest), "{largest}");
        }
    }
}
