//! Temporary arrays that one nest fills, and that are then only searched.
//!
//! flang makes one for `maxval(abs(v - u))`. The search can compute each element itself, which
//! saves a pass over the data and all the traffic of the array.
//!
//! Invariant: the array is left out only where a run-time test shows that each element that is read
//! would have been written exactly once. Otherwise both nests run as they were.

mod filling;
mod rewrite;
mod walk;

use heddle_llvm::{Analyses, Block, Loop, Opcode, Value};

use filling::Filling;
use walk::Walk;

/// An array that need not be filled.
pub struct Temporary {
    filling: Filling,
    /// Its loads, each of which takes the store's steps or stays at its first element.
    reads: Vec<(Value, Walk)>,
    /// The end of the block that allocates it. All that the test needs is known there.
    anchor: Value,
}

impl Temporary {
    /// The array that `nest` fills, if that is all it does.
    pub fn filled_by(nest: Loop, analyses: Analyses) -> Option<Self> {
        let store = filling::only_store(nest)?;
        let array = store.operand(1).underlying_object();
        let is_beside = analyses.loops(array.function()?).loop_of(array.block()?) == nest.parent();
        (calls(array, "malloc") && is_beside).then_some(())?;
        let anchor = array.block()?.terminator()?;
        let filling = Filling::of(nest, store, anchor, analyses)?;
        let mut loads = Vec::new();
        collect_loads(array, store, &mut loads)?;
        let read = |load: Value| {
            let walk = Walk::of(load, nest.parent(), anchor, analyses)?;
            let is_plain = !load.is_volatile() && !load.is_atomic();
            let fits = load.ty() == store.operand(0).ty() && nest.is_invariant(load);
            (is_plain && fits && walk.follows(&filling.walk) && is_undisturbed(load, store, anchor))
                .then_some((load, walk))
        };
        let reads: Vec<(Value, Walk)> = loads.into_iter().map(read).collect::<Option<_>>()?;
        // A search waits for each comparison, so the elements cost it next to nothing.
        let is_compared = |load: Value| load.each_user().any(|it| it.float_predicate().is_some());
        let passes: Vec<_> = reads.iter().filter(|(_, walk)| !walk.steps.is_empty()).collect();
        matches!(passes[..], [&(load, _)] if is_compared(load)).then_some(Self {
            filling,
            reads,
            anchor,
        })
    }

    /// The loops that read it.
    pub fn searches(&self) -> impl Iterator<Item = Loop> + '_ {
        self.reads.iter().flat_map(|(_, walk)| &walk.steps).map(|step| step.of)
    }
}

fn calls(value: Value, name: &str) -> bool {
    let callee = value.is_call().then(|| value.callee()).flatten();
    callee
        .is_some_and(|it| it.name() == name && it.is_declaration() && it.has_attribute("allockind"))
}

/// `None` if `address` has any use but `store`, loads and its release.
fn collect_loads(address: Value, store: Value, loads: &mut Vec<Value>) -> Option<()> {
    address.each_user().try_for_each(|user| {
        match user.opcode()? {
            Opcode::GetElementPtr => collect_loads(user, store, loads)?,
            Opcode::Load => loads.push(user),
            _ => (user == store || calls(user, "free")).then_some(())?,
        }
        Some(())
    })
}

/// Whether only `store` writes memory on the ways from `anchor` to `load`.
fn is_undisturbed(load: Value, store: Value, anchor: Value) -> bool {
    let is_quiet = |it: Value| it == store || !it.may_write_memory();
    let own = load.block().expect("a load is in a block");
    let mut blocks: Vec<Block> = own.predecessors();
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        next += 1;
        if Some(block) != anchor.block() {
            if !block.instructions().all(is_quiet) {
                return false;
            }
            let mut earlier = block.predecessors();
            earlier.retain(|it| !blocks.contains(it));
            blocks.extend(earlier);
        }
    }
    Some(own) != anchor.block() && own.instructions().take_while(|&it| it != load).all(is_quiet)
}
