//! When requests arrive. The schedule is fixed by the seed, and the pool's progress does not change it.

use std::iter;
use std::time::Duration;

/// The generator that `java.util.Random` is specified to be. With it a seed gives the same arrivals
/// here as in a Java program, so the two can be compared without the noise of sampling.
struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;

    fn new(seed: u64) -> Self {
        Self(seed ^ Self::MULTIPLIER)
    }

    fn bits(&mut self, count: u32) -> u64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) % (1 << 48);
        self.0 >> (48 - count)
    }

    fn next_double(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1u64 << 53) as f64
    }
}

/// Times since the start. Bursts come with exponential gaps, so that the mean rate is `rate`.
pub fn schedule(rate: f64, burst: usize, seed: u64) -> impl Iterator<Item = Duration> {
    // The gaps add up unrounded, so a high rate does not drift.
    let (mut random, mut seconds) = (JavaRandom::new(seed), 0.0);
    let bursts = iter::repeat_with(move || {
        seconds -= (1.0 - random.next_double()).ln() * burst as f64 / rate;
        Duration::from_secs_f64(seconds)
    });
    bursts.flat_map(move |at| iter::repeat_n(at, burst))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_numbers_that_it_gives_in_java() {
        assert_eq!(JavaRandom::new(42).next_double(), 0.727_563_680_032_868_1);
    }

    #[test]
    fn gaps_are_exponential_around_the_rate() {
        let times = Vec::from_iter(schedule(1000.0, 1, 31).take(100_001));
        let gaps = times.windows(2).map(|pair| pair[1] - pair[0]);
        let above_mean = gaps.filter(|gap| gap.as_micros() >= 1000).count();
        assert!((99.0..101.0).contains(&times[100_000].as_secs_f64()));
        // One in e.
        assert!((36_300..37_300).contains(&above_mean), "{above_mean}");
    }

    #[test]
    fn bursts_keep_the_mean_rate() {
        let times = Vec::from_iter(schedule(1000.0, 10, 31).take(100_000));
        assert!(times.chunk_by(|a, b| a == b).all(|burst| burst.len() == 10));
        assert!((97.0..103.0).contains(&times[99_999].as_secs_f64()));
    }
}
