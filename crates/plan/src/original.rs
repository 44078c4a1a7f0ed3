//! The code that a plan must beat: the source's order as LLVM compiles it, on dense or sparse data.

use crate::branches::Branch;
use crate::cost::Cost;
use crate::part::Problem;
use crate::sizes::Sizes;
use crate::trace::{Detail, trace};
use crate::{Declined, search};

/// A branch matters if the original saves this share of its time where the branch fails.
const LEAST_SAVING: f64 = 0.1;
/// Each branch that is weighed takes a cost of its own. Later ones are taken to fail.
const MOST_BRANCHES: usize = 16;

pub(crate) struct Original<'a> {
    pub problem: Problem<'a>,
    /// The branches that matter and that a guard can sample. All others are taken to fail, since
    /// the data may be like that.
    pub sampled: Vec<Branch>,
    /// Where the sampled branches always hold.
    dense: Cost,
    /// Where they never do, if there are any.
    sparse: Option<Cost>,
}

impl<'a> Original<'a> {
    pub fn new(problem: Problem<'a>) -> Result<Self, Declined> {
        let whole = problem.whole();
        let tree = search::source_order(&whole)?.ok_or(Declined::NoGain)?;
        let cost = |failing: &[Branch]| Cost::of_original(&whole, &tree, failing);
        let all = Branch::all(problem.scop);
        let mut sampled = Vec::new();
        if !all.is_empty() {
            let cycles = |failing: &[Branch]| cost(failing).typical(&problem).total();
            let most = (1.0 - LEAST_SAVING) * cycles(&[]);
            let testable = all.iter().filter(|branch| branch.can_be_sampled(problem.scop));
            sampled
                .extend(testable.take(MOST_BRANCHES).filter(|&&branch| cycles(&[branch]) < most));
        }
        let others: Vec<Branch> = all.iter().copied().filter(|it| !sampled.contains(it)).collect();
        let (dense, sparse) = (cost(&others), (!sampled.is_empty()).then(|| cost(&all)));
        trace(Detail::Results, || format!("original: {}", dense.describe(&problem, &tree)));
        Ok(Self { problem, sampled, dense, sparse })
    }

    pub fn core_cycles(&self, sizes: &Sizes) -> f64 {
        self.dense.at(&self.problem, sizes).core
    }

    /// Where the sampled branches hold at a share `density` of their instances. Their pattern is
    /// taken to be one that the processor predicts.
    pub fn cycles(&self, sizes: &Sizes, density: f64) -> f64 {
        let cycles = |cost: &Cost| cost.at(&self.problem, sizes).total();
        match &self.sparse {
            Some(sparse) if density < 1.0 => {
                density * cycles(&self.dense) + (1.0 - density) * cycles(sparse)
            }
            _ => cycles(&self.dense),
        }
    }
}
