//! How a kernel is reached: by a call that stays or by one that is inlined, and on how many threads.

use heddle_toolchain::Language;

use crate::nest::{self, Function, Part, SIZES, Statement, Value};
use crate::program::Program;
use crate::random::Random;
use crate::runs::{Effort, runs};
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Calling {
    pub inlining: Inlining,
    /// The sizes that the caller passes as constants.
    pub constants: [Option<i64>; SIZES],
    /// The clause with which OpenMP shares out the outer loops. The threads take turns, so the loops
    /// need not be parallel.
    pub schedule: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Inlining {
    #[default]
    Never,
    /// Before Heddle sees the nest.
    Early,
    /// By the linker, which under full LTO comes after Heddle.
    AtLink,
}

impl Program {
    /// The same program, called in one of the ways that `settings` allow. `chance` is that of inlining.
    pub fn called_under(self, settings: &Settings, chance: u32) -> Program {
        let (random, mut calling) = (&mut Random::new(self.seed, "calling"), Calling::default());
        if random.percent(chance) {
            let is_late = settings.is_clang() && settings.links_late() && random.percent(80);
            calling.inlining = if is_late { Inlining::AtLink } else { Inlining::Early };
            calling.constants = std::array::from_fn(|size| match size + 1 {
                SIZES => random.percent(80).then(|| random.pick(&[1, 1, 2, 3, 4])),
                _ => random.percent(35).then(|| random.pick(&[2, 3, 4, 7, 16, 17, 31, 40, 64, 65])),
            });
        }
        if settings.has("-fopenmp") && self.has_one_exit() && random.percent(80) {
            calling.schedule = Some(random.pick(&["static", "static", "static, 1", "static, 5"]));
        }
        let mut called = Program { calling, ..self.clone() };
        if settings.has("-fveclib") && self.computes_in.is_real() && !self.reassociates {
            called.take_logarithms();
        }
        let effort = Effort { runs: 2, long_runs: 0, ..settings.effort() };
        if runs(&called, effort, "runs").is_empty() { self } else { called }
    }

    /// Gives the vector library something to do.
    fn take_logarithms(&mut self) {
        nest::visit(&mut self.body, &mut |part| {
            if let Part::Statement(Statement::Store(_, value)) = part {
                let above_one = value.clone().call(Function::Magnitude) + Value::Constant(9);
                *value = above_one.call(Function::Logarithm);
            }
        });
    }

    /// No jump may leave a loop that OpenMP shares out.
    fn has_one_exit(&self) -> bool {
        let jumps =
            |part: Part| matches!(part, Part::Statement(Statement::Break | Statement::Return));
        self.language != Language::Rust
            && !self.arrays().any(|(_, array)| array.checked)
            && !nest::any(&self.body, jumps)
    }
}
