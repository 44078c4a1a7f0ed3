//! Seeded choices.

pub struct Random(fastrand::Rng);

impl Random {
    /// Streams with different purposes are unrelated, even for one seed.
    pub fn new(seed: u64, purpose: &str) -> Self {
        let mix = |state: u64, byte| fastrand::Rng::with_seed(state ^ u64::from(byte)).u64(..);
        Self(fastrand::Rng::with_seed(purpose.bytes().fold(seed, mix)))
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.u32(..100) < chance
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.usize(..count)
    }

    /// Both ends included.
    pub fn between(&mut self, least: i64, most: i64) -> i64 {
        self.0.i64(least..=most)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// `usual`, or with the given chance one of `others`.
    pub fn seldom<T: Clone>(&mut self, usual: T, chance: u32, others: &[T]) -> T {
        if self.percent(chance) { self.pick(others) } else { usual }
    }

    pub fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        self.0.shuffle(&mut items);
        items
    }
}
