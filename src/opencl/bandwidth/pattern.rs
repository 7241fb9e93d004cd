//! The probe's data: each word follows from its place and a seed, so the host keeps no copy.

const SPREAD: u32 = 0x9e37_79b1;

/// The same pattern as in kernels.cl. No two words are equal, and neighbours differ
/// unevenly, so that memory compression finds nothing to take.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub seed: u32,
}

#[derive(Debug, PartialEq)]
pub struct Mismatch {
    pub word: usize,
    pub found: u32,
    pub expected: u32,
}

impl Pattern {
    pub fn random() -> Self {
        Self {
            seed: fastrand::u32(..),
        }
    }

    /// An odd step, so that the sum over any buffer changes too.
    pub fn next(self) -> Self {
        Self {
            seed: self.seed.wrapping_add(SPREAD),
        }
    }

    fn words(self, first: usize, count: usize) -> impl Iterator<Item = u32> {
        // Stepping spares a multiplication, which baseline x86-64 cannot vectorise well.
        let mut spread = (first as u32).wrapping_mul(SPREAD);
        (0..count).map(move |_| {
            let word = (spread ^ (spread >> 15)).wrapping_add(self.seed);
            spread = spread.wrapping_add(SPREAD);
            word
        })
    }

    pub fn fill(self, first: usize, chunk: &mut [u32]) {
        let words = self.words(first, chunk.len());
        for (place, word) in chunk.iter_mut().zip(words) {
            *place = word;
        }
    }

    pub fn verify(self, first: usize, chunk: &[u32]) -> Result<(), Mismatch> {
        let pairs = || chunk.iter().copied().zip(self.words(first, chunk.len()));
        // A pass without an early exit vectorises; the search runs only on bad data.
        if pairs().fold(0, |bits, (found, expected)| bits | (found ^ expected)) == 0 {
            return Ok(());
        }
        let wrong = (first..)
            .zip(pairs())
            .find(|(_, (found, expected))| found != expected);
        wrong.map_or(Ok(()), |(word, (found, expected))| {
            Err(Mismatch {
                word,
                found,
                expected,
            })
        })
    }
}

/// The wrapping sum of a pattern's first words, for any seed.
#[derive(Clone, Copy, Default)]
pub struct Checksum {
    words: usize,
    unseeded: u32,
}

impl Checksum {
    pub fn grown_to(self, words: usize) -> Self {
        let more = Pattern { seed: 0 }.words(self.words, words.saturating_sub(self.words));
        Self {
            words: words.max(self.words),
            unseeded: more.fold(self.unseeded, u32::wrapping_add),
        }
    }

    pub fn words(self) -> usize {
        self.words
    }

    pub fn of(self, pattern: Pattern) -> u32 {
        (self.words as u32)
            .wrapping_mul(pattern.seed)
            .wrapping_add(self.unseeded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_single_flipped_bit_is_found() {
        let (pattern, mut chunk) = (Pattern { seed: 7 }, [0; 67]);
        pattern.fill(1000, &mut chunk);
        assert_eq!(pattern.verify(1000, &chunk), Ok(()));
        for (place, bit) in (0..chunk.len()).flat_map(|place| (0..32).map(move |bit| (place, bit)))
        {
            let mut bad = chunk;
            bad[place] ^= 1 << bit;
            assert_eq!(pattern.verify(1000, &bad).unwrap_err().word, 1000 + place);
        }
    }

    #[test]
    fn the_checksum_is_the_sum_and_changes_with_each_round() {
        let (pattern, mut words) = (Pattern { seed: 0xdead_beef }, vec![0; 4096]);
        pattern.fill(0, &mut words);
        let checksum = Checksum::default().grown_to(100).grown_to(4096);
        assert_eq!(
            checksum.of(pattern),
            words.into_iter().fold(0, u32::wrapping_add)
        );
        assert_ne!(checksum.of(pattern), checksum.of(pattern.next()));
    }
}
