//! Decides most questions of emptiness by Fourier-Motzkin elimination, many times faster than isl.
//!
//! Every derived row holds at every integer point, so a contradiction proves emptiness. The
//! converse needs exact steps: where each lower or each upper bound on a variable has a unit
//! factor, an integer lies between the bounds whenever they are in order (Pugh's Omega test).

/// Past this many rows isl is faster.
const MOST_ROWS: usize = 120;
/// Entries this small cannot overflow in one step.
const LARGEST_ENTRY: u64 = 1 << 30;

/// Rows of a constant and then one factor a variable, each at least zero.
pub(crate) struct System {
    width: usize,
    entries: Vec<i64>,
    is_contradictory: bool,
    has_overflowed: bool,
    /// The rows made so far, as a measure of work.
    pub work: u64,
}

impl System {
    pub fn new(variables: usize) -> Self {
        let (width, entries) = (variables + 1, Vec::with_capacity(32 * (variables + 1)));
        Self { width, entries, is_contradictory: false, has_overflowed: false, work: 0 }
    }

    /// Adds a row, tightened to the integers. Of two parallel rows only the stronger stays.
    pub fn add(&mut self, row: &mut [i64]) {
        self.work += 1;
        if row[1..].iter().any(|factor| factor.unsigned_abs() > LARGEST_ENTRY) {
            self.has_overflowed = true;
            return;
        }
        if !row[1..].iter().any(|factor| factor.abs() == 1) {
            let divisor = row[1..].iter().fold(0, |divisor, factor| gcd(divisor, factor.abs()));
            if divisor == 0 {
                self.is_contradictory |= row[0] < 0;
                return;
            }
            row.iter_mut().for_each(|entry| *entry = entry.div_euclid(divisor));
        }
        match self.entries.chunks_exact_mut(self.width).find(|known| known[1..] == row[1..]) {
            Some(known) => known[0] = known[0].min(row[0]),
            None => self.entries.extend_from_slice(row),
        }
    }

    /// Whether no integer point satisfies the rows; `None` if elimination cannot tell.
    pub fn is_empty(&mut self) -> Option<bool> {
        let mut is_exact = true;
        let mut old = Vec::with_capacity(self.entries.capacity());
        let mut row = vec![0; self.width];
        loop {
            while self.drop_slack_rows() {}
            let equation = self.opposed_rows();
            if self.is_contradictory {
                return Some(true);
            }
            if self.has_overflowed || self.entries.len() > MOST_ROWS * self.width {
                return None;
            }
            let step = equation.map(|(row, column)| (column, true, Some(row)));
            let step = step.or_else(|| self.cheapest_column().map(|(c, exact)| (c, exact, None)));
            let Some((column, exact, equation)) = step else { return is_exact.then_some(false) };
            is_exact &= exact;
            old.clear();
            std::mem::swap(&mut old, &mut self.entries);
            self.eliminate(&old, column, equation, &mut row)?;
        }
    }

    /// Drops the rows of each variable that is bounded on one side only, and returns whether there
    /// were any. A value far enough on the other side satisfies them all.
    fn drop_slack_rows(&mut self) -> bool {
        let (width, before) = (self.width, self.entries.len());
        for column in 1..width {
            let factors = || self.entries.iter().skip(column).step_by(width);
            if factors().any(|&it| it > 0) == factors().any(|&it| it < 0) {
                continue;
            }
            let mut kept = 0;
            for start in (0..self.entries.len()).step_by(width) {
                if self.entries[start + column] == 0 {
                    self.entries.copy_within(start..start + width, kept);
                    kept += width;
                }
            }
            self.entries.truncate(kept);
        }
        self.entries.len() < before
    }

    /// Notes two rows that contradict each other. Returns a row that another makes an equation,
    /// and a column in which it has the factor 1.
    fn opposed_rows(&mut self) -> Option<(usize, usize)> {
        let mut equation = None;
        let rows = || self.entries.chunks_exact(self.width).enumerate();
        for (second, b) in rows() {
            for (first, a) in rows().take(second) {
                let slack = a[0].saturating_add(b[0]);
                if slack <= 0 && a[1..].iter().zip(&b[1..]).all(|(x, y)| x + y == 0) {
                    self.is_contradictory |= slack < 0;
                    let unit = (1..self.width).find(|&column| a[column].abs() == 1);
                    let solved = unit.map(|c| (if a[c] == 1 { first } else { second }, c));
                    equation = equation.or(solved);
                }
            }
        }
        equation
    }

    /// The column whose elimination adds the fewest rows, an exact one if there is any.
    fn cheapest_column(&self) -> Option<(usize, bool)> {
        let choices = (1..self.width).filter_map(|column| {
            let (mut counts, mut are_units) = ([0_i64; 2], [true; 2]);
            for &factor in self.entries.iter().skip(column).step_by(self.width) {
                let side = usize::from(factor < 0);
                counts[side] += i64::from(factor != 0);
                are_units[side] &= factor.abs() <= 1;
            }
            let growth = counts[0] * counts[1] - counts[0] - counts[1];
            (counts != [0, 0]).then_some((are_units == [false; 2], growth, column))
        });
        choices.min().map(|(is_inexact, _, column)| (column, !is_inexact))
    }

    fn eliminate(
        &mut self,
        old: &[i64],
        column: usize,
        equation: Option<usize>,
        row: &mut [i64],
    ) -> Option<()> {
        let width = self.width;
        let rows = || old.chunks_exact(width);
        rows().filter(|r| r[column] == 0).for_each(|r| self.entries.extend_from_slice(r));
        let mut combine = |a: &[i64], times_a: i64, b: &[i64], times_b: i64| {
            // Only a constant may be large.
            row[0] = a[0].checked_mul(times_a)?.checked_add(b[0].checked_mul(times_b)?)?;
            (1..width).for_each(|at| row[at] = a[at] * times_a + b[at] * times_b);
            self.add(row);
            (self.entries.len() <= MOST_ROWS * width).then_some(())
        };
        if let Some(equation) = equation.and_then(|index| rows().nth(index)) {
            let mut involved = rows().filter(|r| r[column] != 0);
            return involved.try_for_each(|r| combine(r, 1, equation, -r[column]));
        }
        for lower in rows().filter(|r| r[column] > 0) {
            for upper in rows().filter(|r| r[column] < 0) {
                combine(lower, -upper[column], upper, lower[column])?;
            }
        }
        Some(())
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use heddle_isl::{BasicSet, Context};

    use super::*;

    #[test]
    fn every_answer_is_that_of_isl() {
        const FACTORS: [i64; 14] = [0, 0, 0, 0, 0, 0, 1, 1, -1, -1, 2, -2, 3, -6];
        let (isl, mut rng) = (Context::new(), fastrand::Rng::with_seed(1));
        let mut answers = [0; 2];
        for _ in 0..20_000 {
            let variables = rng.usize(1..6);
            let mut rows: Vec<Vec<i64>> = Vec::new();
            for _ in 0..rng.usize(1..9) {
                let constant = rng.i64(-4..9) << if rng.u32(..30) == 0 { 59 } else { 0 };
                let factors = (0..variables).map(|_| FACTORS[rng.usize(..FACTORS.len())]);
                let row: Vec<i64> = [constant].into_iter().chain(factors).collect();
                if rng.u32(..4) == 0 {
                    rows.push(row.iter().map(|entry| -entry).collect());
                }
                rows.push(row);
            }
            let mut system = System::new(variables);
            rows.iter().for_each(|row| system.add(&mut row.clone()));
            if let Some(answer) = system.is_empty() {
                let expected = BasicSet::new(&isl, variables, &rows).unwrap().is_empty();
                assert_eq!(Ok(answer), expected, "{rows:?}");
                answers[usize::from(answer)] += 1;
            }
        }
        assert!(answers.iter().all(|&count| count > 5000), "{answers:?}");
    }
}
