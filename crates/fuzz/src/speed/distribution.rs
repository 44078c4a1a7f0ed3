//! How the speed-ups of a campaign are spread.

use std::fmt;

/// A speed below this breaks Heddle's promise.
pub const LOSS: f64 = 0.9;
/// No timing may be below this, and one in a hundred below `LOSS`.
const SEVERE_LOSS: f64 = 0.7;
/// The upper ends of the classes.
const CLASSES: [f64; 8] = [0.5, SEVERE_LOSS, LOSS, 1.1, 1.5, 3.0, 10.0, f64::INFINITY];

/// The speed-ups of many timings.
#[derive(Clone, Debug, Default)]
pub struct Distribution {
    pub(super) speedups: Vec<f64>,
}

impl Distribution {
    /// Whether at most 1% of the timings are under 0.9x, and none is under 0.7x.
    pub fn is_acceptable(&self) -> bool {
        100 * self.under(LOSS) <= self.speedups.len() && self.under(SEVERE_LOSS) == 0
    }

    fn under(&self, limit: f64) -> usize {
        self.speedups.iter().filter(|&&speedup| speedup < limit).count()
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let total = self.speedups.len().max(1) as f64;
        let mut lower = 0.0;
        for upper in CLASSES {
            let count = self.under(upper) - self.under(lower);
            writeln!(f, "from {lower:4}x {count:6} {:5.1}%", 100.0 * count as f64 / total)?;
            lower = upper;
        }
        write!(
            f,
            "{} timings: geometric mean {:.2}x, worst {:.2}x, {:.1}% under {LOSS}x",
            self.speedups.len(),
            (self.speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / total).exp(),
            self.speedups.iter().copied().fold(f64::INFINITY, f64::min),
            100.0 * self.under(LOSS) as f64 / total
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_mild_loss_in_a_hundred_is_the_limit() {
        let accepts = |losses: &[f64]| {
            Distribution { speedups: [&[1.0; 99], losses].concat() }.is_acceptable()
        };
        assert!(accepts(&[0.8]) && !accepts(&[0.8, 0.89]) && !accepts(&[0.69]));
    }
}
