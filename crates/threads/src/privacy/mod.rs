//! Which accesses touch memory that no other thread or signal handler ever does.

mod annotations;
mod escape;
mod tag;

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use heddle_llvm::{Analyses, Block, Function, Module, Opcode, Printer, Value};

use crate::cfg::{block_of, definitions, is_coroutine, is_local};
use crate::domain::Domain;
pub use annotations::lower_annotations;
use escape::Unknown;
pub use escape::is_fresh_allocation;
pub use tag::{add_tag, is_annotated, is_tagged, misplaced_tags, share_with_workers};

/// How many phis and selects are followed back from one address.
const MAX_CHOICES: usize = 16;

/// The instructions of other functions that a pass over one function may examine, beside
/// `BUDGET_FOR_EACH_INSTRUCTION`. Without a bound such passes would be quadratic in the module.
const BUDGET_FOR_EACH_FUNCTION: usize = 2000;
const BUDGET_FOR_EACH_INSTRUCTION: usize = 8;

/// Whether an access is private, and why.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Tagged,
    Annotated,
    Stack,
    Heap,
    InitialThreadGlobal,
    Lent,
    Escapes,
    TooManyUses,
    VisibleOutside,
    ReadOnly,
    OtherThreads,
    DeviceGlobal,
    Coroutine,
    UnknownObject,
}

impl From<Unknown> for Answer {
    fn from(unknown: Unknown) -> Self {
        match unknown {
            Unknown::Escapes => Self::Escapes,
            Unknown::TooMany => Self::TooManyUses,
        }
    }
}

impl Answer {
    /// Whether no other thread touches the bytes, except during a call that may itself do so.
    pub fn is_exclusive(self) -> bool {
        self.is_private() || self == Self::Lent
    }

    /// Whether the access may carry the tag.
    pub fn is_private(self) -> bool {
        matches!(
            self,
            Self::Tagged | Self::Annotated | Self::Stack | Self::Heap | Self::InitialThreadGlobal
        )
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Tagged => "tagged",
            Self::Annotated => "a store to an annotated global",
            Self::Stack => "a stack object whose address does not escape",
            Self::Heap => "a heap object whose address does not escape",
            Self::InitialThreadGlobal => "an internal global that only the initial thread touches",
            Self::Lent => "a call may show the object to other threads until it returns",
            Self::TooManyUses => "the object has too many uses to follow",
            Self::Escapes => "the object's address escapes",
            Self::VisibleOutside => "other modules can reach the global",
            Self::ReadOnly => "the linker may merge the constant with others",
            Self::OtherThreads => "code that any thread may run touches the global",
            Self::DeviceGlobal => "each block of GPU threads has an initial thread of its own",
            Self::Coroutine => "the coroutine may resume on another thread",
            Self::UnknownObject => "the object is unknown",
        })
    }
}

/// Tags every access that the analysis finds private. Tags invalidate no analysis.
pub fn mark_private(module: Module, analyses: Analyses) {
    let mut privacy = Privacy::new(module, analyses);
    let functions = definitions(module).filter(|function| !function.has_attribute("optnone"));
    let accesses = functions
        .flat_map(|function| function.instructions())
        .filter(|access| access.accessed_address().is_some());
    let private: Vec<Value> =
        accesses.filter(|&access| privacy.of_access(access).is_private()).collect();
    private.into_iter().for_each(add_tag);
}

/// One line an access: `@function: private (reason): instruction`, or `shared`.
pub fn describe_privacy(module: Module, analyses: Analyses) -> String {
    let (mut privacy, printer, mut text) =
        (Privacy::new(module, analyses), Printer::new(module), String::new());
    for function in definitions(module) {
        let name = printer.label(function.as_value());
        for access in function.instructions().filter(|access| access.accessed_address().is_some()) {
            let answer = privacy.of_access(access);
            let verdict = if answer.is_private() { "private" } else { "shared" };
            _ = writeln!(text, "{name}: {verdict} ({answer}): {}", printer.text(access));
        }
    }
    text
}

/// The analysis. It works on demand, and its answers hold while the module is unchanged.
pub struct Privacy {
    module: Module,
    analyses: Analyses,
    domain: Option<Domain>,
    objects: HashMap<Value, Answer>,
    /// All the accesses to each private global that is passed to no function.
    sealed: HashMap<Value, HashSet<Value>>,
    /// The function whose size bounds the search of the module.
    client: Option<Function>,
}

impl Privacy {
    fn new(module: Module, analyses: Analyses) -> Self {
        Self {
            module,
            analyses,
            domain: None,
            objects: HashMap::new(),
            sealed: HashMap::new(),
            client: None,
        }
    }

    /// The analysis for a function pass. In a large module it may fail to see that a global is
    /// private, where `mark_private` would.
    pub fn for_function(function: Function, analyses: Analyses) -> Self {
        Self { client: Some(function), ..Self::new(function.module(), analyses) }
    }

    /// Whether the bytes are private if `access` runs.
    pub fn of_access(&mut self, access: Value) -> Answer {
        if is_tagged(access) {
            return Answer::Tagged;
        }
        let mut weakest = None;
        for object in access.accessed_address().and_then(possible_objects).unwrap_or_default() {
            // Optimizations lose tags, but the global remembers. They also hoist loads to where
            // other threads run them, so only a store still shows that this thread is the owner.
            let is_owner = access.opcode() == Some(Opcode::Store) && is_annotated(object);
            let answer = if is_owner { Answer::Annotated } else { self.of_object(object) };
            if !answer.is_exclusive() {
                return answer;
            }
            if weakest.is_none_or(Answer::is_private) {
                weakest = Some(answer);
            }
        }
        weakest.unwrap_or(Answer::UnknownObject)
    }

    /// Whether `access` is to a global whose address never leaves its own accesses, and `other` is
    /// not among those. LLVM learns this only later in the pipeline.
    pub fn are_apart(&mut self, access: Value, other: Value) -> bool {
        let Some(global) = access.accessed_address().map(Value::underlying_object) else {
            return false;
        };
        other.accessed_address().is_some()
            && global.is_global_variable()
            && self.of_object(global) == Answer::InitialThreadGlobal
            && self.sealed.get(&global).is_some_and(|touches| !touches.contains(&other))
    }

    /// Whether `object` belongs to the thread that runs `block`, even if it makes no access.
    pub fn is_owned_in(&mut self, object: Value, block: Block) -> bool {
        match self.of_object(object) {
            answer if !answer.is_exclusive() => false,
            _ => !object.is_global_variable() || self.domain().is_initial(block),
        }
    }

    pub fn of_object(&mut self, object: Value) -> Answer {
        if let Some(&answer) = self.objects.get(&object) {
            return answer;
        }
        let answer = if object.is_global_variable() {
            self.of_global(object)
        } else if object.opcode() == Some(Opcode::Alloca) {
            self.of_local(object, Answer::Stack)
        } else if is_fresh_allocation(object, self.analyses) {
            self.of_local(object, Answer::Heap)
        } else {
            return Answer::UnknownObject;
        };
        self.objects.insert(object, answer);
        answer
    }

    fn of_local(&self, object: Value, if_confined: Answer) -> Answer {
        if is_coroutine(block_of(object).function()) {
            return Answer::Coroutine;
        }
        match escape::uses(object, self.analyses, &mut { usize::MAX }) {
            Ok(uses) if uses.is_lent => Answer::Lent,
            Ok(_) => if_confined,
            Err(unknown) => unknown.into(),
        }
    }

    fn of_global(&mut self, global: Value) -> Answer {
        // The symbols for the bounds of a named section reach all that it holds.
        if !is_local(global) || !global.is_definitive_global() || global.has_section() {
            return Answer::VisibleOutside;
        }
        if global.is_constant_global() {
            return Answer::ReadOnly;
        }
        let analyses = self.analyses;
        let domain = self.domain();
        if domain.is_device() {
            return Answer::DeviceGlobal;
        }
        match escape::uses(global, analyses, &mut domain.budget) {
            Err(unknown) => unknown.into(),
            Ok(uses) if !uses.touches.iter().all(|&touch| domain.is_initial(block_of(touch))) => {
                Answer::OtherThreads
            }
            Ok(uses) if uses.is_lent => Answer::Lent,
            Ok(uses) => {
                if !uses
                    .touches
                    .iter()
                    .any(|touch| touch.is_call() && touch.intrinsic_name().is_none())
                {
                    self.sealed.insert(global, uses.touches.into_iter().collect());
                }
                Answer::InitialThreadGlobal
            }
        }
    }

    fn domain(&mut self) -> &mut Domain {
        let budget = |client: Function| {
            BUDGET_FOR_EACH_FUNCTION + BUDGET_FOR_EACH_INSTRUCTION * client.instructions().count()
        };
        self.domain
            .get_or_insert_with(|| Domain::new(self.module, self.client.map_or(usize::MAX, budget)))
    }
}

/// The objects that `pointer` may point into, unless there are too many ways back to them.
fn possible_objects(pointer: Value) -> Option<Vec<Value>> {
    let (mut objects, mut choices, mut pending) = (Vec::new(), Vec::new(), vec![pointer]);
    while let Some(pointer) = pending.pop() {
        let source = pointer.underlying_object();
        match source.opcode() {
            _ if choices.contains(&source) => {}
            Some(Opcode::Phi | Opcode::Select) => {
                choices.push(source);
                if choices.len() > MAX_CHOICES || source.operand_count() > MAX_CHOICES {
                    return None;
                }
                pending.extend(source.operands().filter(|operand| operand.ty().is_pointer()));
            }
            _ => objects.push(source),
        }
    }
    Some(objects)
}
