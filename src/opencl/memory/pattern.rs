//! The data in a buffer: each word follows from its place and a seed, so the host keeps no copy.

use crate::model::Damage;

const SPREAD: u32 = 0x9e37_79b1;

/// The same pattern as in memory.cl. No two words are equal, and neighbours differ
/// unevenly, so that memory compression finds nothing to take.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub seed: u32,
}

impl Pattern {
    pub fn random() -> Self {
        Self {
            seed: fastrand::u32(..),
        }
    }

    /// Together the two give each bit of memory both values.
    pub fn inverted(self) -> Self {
        Self { seed: !self.seed }
    }

    fn words(self, first: usize, count: usize) -> impl Iterator<Item = u32> {
        // Stepping spares a multiplication, which baseline x86-64 cannot vectorise well.
        let mut spread = (first as u32).wrapping_mul(SPREAD);
        (0..count).map(move |_| {
            let word = spread ^ (spread >> 15) ^ self.seed;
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

    /// `chunk` begins at the word `first` of its buffer.
    pub fn damage_in(self, first: usize, chunk: &[u32]) -> Option<Damage> {
        let pairs = || chunk.iter().zip(self.words(first, chunk.len()));
        let wrong_bits = || pairs().map(|(found, expected)| found ^ expected);
        // A pass without an early exit vectorises; the search runs only on bad data.
        if wrong_bits().fold(0, |all, bits| all | bits) == 0 {
            return None;
        }
        let wrong = (first..).zip(wrong_bits()).filter(|&(_, bits)| bits != 0);
        wrong
            .map(|(word, bits)| Damage::of_word(word, bits))
            .reduce(Damage::and)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_single_flipped_bit_is_found_in_its_place() {
        let (pattern, mut chunk) = (Pattern { seed: 7 }, [0; 67]);
        pattern.fill(1000, &mut chunk);
        assert_eq!(pattern.damage_in(1000, &chunk), None);
        for (place, bit) in (0..chunk.len()).flat_map(|place| (0..32).map(move |bit| (place, bit)))
        {
            let mut bad = chunk;
            bad[place] ^= 1 << bit;
            let damage = Damage::of_word(1000 + place, 1 << bit);
            assert_eq!(pattern.damage_in(1000, &bad), Some(damage));
        }
    }

    #[test]
    fn the_inverted_pattern_differs_in_every_bit() {
        let (pattern, mut chunk) = (Pattern { seed: 7 }, [0; 67]);
        pattern.fill(0, &mut chunk);
        let inverse = chunk.map(|word| !word);
        assert_eq!(pattern.inverted().damage_in(0, &inverse), None);
    }
}
