//! Why a region has no model.

use heddle_llvm::Value;

use crate::culprits::{self, Origin};
use crate::names::name_of;

/// The most instructions in a region.
pub const MOST_INSTRUCTIONS: usize = 4096;
/// The most assignments to memory in a region.
pub const MOST_STORES: usize = 48;
/// The most loops around one statement.
pub const MOST_LOOPS: usize = 10;
/// The most sizes and offsets in the bounds and subscripts of a region.
pub const MOST_PARAMETERS: usize = 24;
/// The most arrays in a region.
pub const MOST_ARRAYS: usize = 32;

/// A region that Heddle cannot model.
#[derive(Clone, Copy, Debug)]
pub struct Rejection {
    /// What stood in the way.
    pub obstacle: Obstacle,
    /// The instruction that did, if one did.
    pub culprit: Option<Value>,
}

/// The kinds of things that stand in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A call that may touch memory, unwind or never return.
    OpaqueCall,
    /// A call that threads of a device must reach together.
    ConvergentCall,
    /// A call that LLVM may replace by a vector routine with other bits.
    VectorLibraryCall,
    /// A volatile or atomic access, or a fence.
    OrderedAccess,
    /// The nest reads or writes `errno`, and has calls that may set it.
    UsesErrno,
    /// An instruction or a type that the model has no form for.
    UnsupportedOperation,
    /// A jump into a loop, or nests that do not follow each other.
    IrregularControl,
    /// Data decides when a loop ends.
    DataDependentExit,
    /// Data decides whether a check fails.
    DataDependentCheck,
    /// A trip count is no affine function of the counters around it.
    NonAffineBound,
    /// An address has no base that is fixed, swapped or read from a row table.
    VaryingBase,
    /// A size or pointer is read only under a condition that the guard cannot decide.
    ConditionalLoad,
    /// Data selects the elements of an array that may overlap another.
    UnboundedAccess,
    /// The same bytes are used as elements or rows of different sizes.
    MixedElements,
    /// The rows of a written array run into each other.
    OverlappingRows,
    /// The assumptions contradict each other, so the guard could never pass.
    NeverApplies,
    /// The region is past a limit: what is counted, and the most that there may be.
    TooLarge(&'static str, usize),
    /// The analysis spent its budget.
    BudgetSpent,
}

impl Obstacle {
    pub(crate) fn at(self, culprit: Value) -> Rejection {
        Rejection { obstacle: self, culprit: Some(culprit) }
    }
}

impl From<Obstacle> for Rejection {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, culprit: None }
    }
}

impl Rejection {
    /// What stood in the way, in the user's names.
    pub fn reason(&self) -> String {
        let quoted = |value: Option<Value>, otherwise: &str| {
            value.and_then(name_of).map_or(otherwise.to_owned(), |name| format!("`{name}`"))
        };
        let callee = || quoted(self.culprit.and_then(Value::called_value), "a function");
        let array = || quoted(self.culprit.and_then(Value::address), "an array");
        match self.obstacle {
            Obstacle::OpaqueCall => culprits::call(self.culprit),
            Obstacle::ConvergentCall => format!("it calls {}, which is convergent", callee()),
            Obstacle::VectorLibraryCall => {
                let callee = culprits::function(self.culprit);
                format!("it calls {callee}, whose vector version gives other bits")
            }
            Obstacle::OrderedAccess => "it has a volatile or atomic operation".into(),
            Obstacle::UsesErrno => "it uses `errno` between calls that may set it".into(),
            Obstacle::UnsupportedOperation => {
                format!("it has {} that Heddle does not model", culprits::operation(self.culprit))
            }
            Obstacle::IrregularControl => {
                "its jumps do not form nested loops with one way out".into()
            }
            Obstacle::DataDependentExit => match self.culprit.map(Origin::of) {
                Some(Origin::Counters) => "Heddle cannot work out how often a loop runs".into(),
                origin => format!("data decides when a loop ends{}", Origin::note(origin)),
            },
            Obstacle::DataDependentCheck => match self.culprit.map(Origin::of) {
                Some(Origin::Counters) => {
                    "Heddle cannot tell before the nest whether a check will fail".into()
                }
                origin => format!("data decides whether a check fails{}", Origin::note(origin)),
            },
            Obstacle::NonAffineBound => "a loop's bound is not affine in the counters".into(),
            Obstacle::VaryingBase => format!("the base pointer of {} changes in the nest", array()),
            Obstacle::ConditionalLoad => format!(
                "{} is read only under a condition, so it cannot be read before the nest",
                quoted(self.culprit, "a size or base pointer")
            ),
            Obstacle::UnboundedAccess => {
                format!("data selects the elements of {}, which may overlap another array", array())
            }
            Obstacle::MixedElements => {
                format!("{} is used with elements or rows of different sizes", array())
            }
            Obstacle::OverlappingRows => format!(
                "Heddle finds no way to read the subscripts of {} as rows that do not overlap each other",
                array()
            ),
            Obstacle::NeverApplies => {
                "the conditions that a fast path would need could never all hold".into()
            }
            Obstacle::TooLarge(what, most) => format!("it has more than {most} {what}"),
            Obstacle::BudgetSpent => {
                "it is too intricate to analyse within the budget for compile time".into()
            }
        }
    }

    /// A change to the source or the flags that removes the obstacle and keeps the results.
    pub fn help(&self) -> Option<&'static str> {
        Some(match self.obstacle {
            Obstacle::OpaqueCall => return culprits::help_with_call(self.culprit?),
            Obstacle::VaryingBase if culprits::follows_pointers(self.culprit?) => {
                "keep the data in one array, or in one table of rows"
            }
            Obstacle::ConditionalLoad => {
                "if it can always be read, read it into a local variable before the nest"
            }
            Obstacle::UnboundedAccess => {
                "if the arrays never overlap, declare the pointers `restrict` or pass --assume-no-alias"
            }
            _ => return None,
        })
    }
}

pub(crate) fn limit(count: usize, what: &'static str, most: usize) -> Result<(), Rejection> {
    if count > most { Err(Obstacle::TooLarge(what, most).into()) } else { Ok(()) }
}
