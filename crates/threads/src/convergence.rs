//! Repair of convergence tokens.
//!
//! Clang gives each loop statement a `loop` token. A `goto` into the loop, Duff's device or a
//! backward `goto` around it makes cycles that do not match the statements, and the IR is invalid.
//!
//! One walk in reverse post-order judges each call as LLVM's verifier would, given the calls that
//! were kept before it. An offending intrinsic becomes an anchor in place, an offending convergent
//! call gets a new anchor directly before it, and any other offending call loses its token. An
//! anchor is legal anywhere and closes no region, so a repair never invalidates what was kept.
//!
//! Full unrolling *strands* a `loop` token: behind a convergent call, and on no cycle of its own.
//! Its users get its parent token instead, since an anchor would lose their tie to those threads.

use std::collections::{HashMap, HashSet};

use heddle_llvm::{Analyses, Block, Builder, Function, RemarkKind, Value};

use crate::cfg::{block_of, location_of, reverse_post_order};
use crate::cycles::{Cycles, Standing};

const ENTRY: &str = "llvm.experimental.convergence.entry";
const ANCHOR: &str = "llvm.experimental.convergence.anchor";
const SOURCES: [(&str, Source); 3] = [
    (ENTRY, Source::Entry),
    (ANCHOR, Source::Anchor),
    ("llvm.experimental.convergence.loop", Source::Loop),
];

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Entry,
    Anchor,
    Loop,
}

/// How many stranded tokens are tried one at a time, if not all can fall back to their parents.
const MOST_TRIALS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Repair {
    BecomeParent,
    BecomeAnchor,
    AnchorBefore,
    DropToken,
}

/// Makes the function's tokens valid, changing only the calls that break a rule.
pub fn fix_convergence(function: Function, analyses: Analyses) -> bool {
    let declared = |&(name, source)| Some((function.module().function(name)?, source));
    let sources: HashMap<Function, Source> = SOURCES.iter().filter_map(declared).collect();
    let makes_token =
        |call: Value| call.callee().is_some_and(|callee| sources.contains_key(&callee));
    let uses_token = |call: Value| call.is_call() && !call.convergence_bundles().is_empty();
    let may_have_tokens = !sources.is_empty() || function.has_attribute("convergent");
    if !may_have_tokens
        || !function.instructions().any(|call| makes_token(call) || uses_token(call))
    {
        return false;
    }
    let repairs = choose_repairs(function, analyses, &sources);
    for &(call, repair) in &repairs {
        apply(call, repair);
    }
    !repairs.is_empty()
}

/// Repairs what optimization did to valid tokens. InstCombine sinks a token that has one user, and
/// an `entry` keeps its meaning if it goes back instead of becoming an anchor.
pub fn restore_convergence(function: Function, analyses: Analyses) -> bool {
    let entry = function.module().function(ENTRY).filter(|_| function.has_attribute("convergent"));
    let token =
        entry.and_then(|entry| function.instructions().find(|call| call.callee() == Some(entry)));
    let sunk = token.filter(|&token| block_of(token) != function.entry());
    if let Some(token) = sunk {
        let top = function.entry().instructions().next().expect("a block is not empty");
        replace(token, Builder::before(top).intrinsic(ENTRY, &[], &[]));
    }
    fix_convergence(function, analyses) || sunk.is_some()
}

/// A use of the parent closes regions that a use of an anchor leaves open. So a stranded token
/// falls back to its parent only if that costs no other call its token.
fn choose_repairs(
    function: Function,
    analyses: Analyses,
    sources: &HashMap<Function, Source>,
) -> Vec<(Value, Repair)> {
    let judge = |may_fall_back: &dyn Fn(Value) -> bool| {
        find_repairs(function, analyses, sources, may_fall_back)
    };
    let hopeful = judge(&|_| true);
    let stranded = hopeful.iter().filter(|(_, repair)| *repair == Repair::BecomeParent);
    let stranded: Vec<Value> = stranded.map(|&(call, _)| call).collect();
    if stranded.is_empty() {
        return hopeful;
    }
    let anchored: HashSet<Value> = judge(&|_| false).into_iter().map(|(call, _)| call).collect();
    let is_harmless =
        |repairs: &[(Value, Repair)]| repairs.iter().all(|(call, _)| anchored.contains(call));
    if is_harmless(&hopeful) {
        return hopeful;
    }
    let mut chosen = Vec::new();
    for token in stranded.into_iter().take(MOST_TRIALS) {
        if is_harmless(&judge(&|other| other == token || chosen.contains(&other))) {
            chosen.push(token);
        }
    }
    judge(&|token| chosen.contains(&token))
}

fn find_repairs(
    function: Function,
    analyses: Analyses,
    sources: &HashMap<Function, Source>,
    may_fall_back: &dyn Fn(Value) -> bool,
) -> Vec<(Value, Repair)> {
    let dominators = analyses.dominators(function);
    let order = reverse_post_order(function);
    let mut judge = Judge {
        sources,
        may_fall_back,
        cycles: Cycles::of(&order, dominators),
        regions: Regions::new(function.entry()),
        repairs: Vec::new(),
    };
    let mut open_at_start = HashMap::from([(function.entry(), OUTSIDE)]);
    let mut judged = HashSet::new();
    for block in order {
        let mut open = Some(open_at_start[&block]);
        judge.block(block, &mut open);
        judged.insert(block);
        let open = open.expect("a reachable block has a stack");
        for successor in
            block.successors().into_iter().filter(|successor| !judged.contains(successor))
        {
            let regions = &judge.regions;
            let common = match open_at_start.get(&successor) {
                Some(&earlier) => regions.common(earlier, open),
                None => regions.innermost(open, |region| {
                    dominators.dominates(regions.tree[region].block, successor)
                }),
            };
            open_at_start.insert(successor, common);
        }
    }
    for block in function.blocks().filter(|block| !judged.contains(block)) {
        judge.block(block, &mut None);
    }
    judge.repairs
}

struct Judge<'a> {
    sources: &'a HashMap<Function, Source>,
    may_fall_back: &'a dyn Fn(Value) -> bool,
    cycles: Cycles,
    regions: Regions,
    repairs: Vec<(Value, Repair)>,
}

impl Judge<'_> {
    /// `open` is the innermost open region. Unreachable code has none, and obeys only local rules.
    fn block(&mut self, block: Block, open: &mut Option<RegionId>) {
        let mut is_first = true;
        for call in block.instructions().filter(|instruction| instruction.is_call()) {
            let source = self.source(call);
            let is_convergent = call.call_has_attribute("convergent");
            let bundles = call.convergence_bundles();
            if source == Some(Source::Loop)
                && !is_first
                && let Some(parent) = self.parent_of_stranded(call, &bundles, *open)
            {
                self.regions.of_token.insert(call, parent);
                self.repairs.push((call, Repair::BecomeParent));
                continue;
            }
            let is_valid = match source {
                Some(Source::Entry) => {
                    let function = block.function();
                    bundles.is_empty()
                        && is_first
                        && block == function.entry()
                        && function.has_attribute("convergent")
                }
                Some(Source::Anchor) => bundles.is_empty(),
                Some(Source::Loop) => is_first && self.accept_use(call, &bundles, open),
                None => {
                    (!is_convergent && bundles.is_empty()) || self.accept_use(call, &bundles, open)
                }
            };
            if !is_valid {
                let repair = match source {
                    Some(_) => Repair::BecomeAnchor,
                    None if is_convergent => Repair::AnchorBefore,
                    None => Repair::DropToken,
                };
                self.repairs.push((call, repair));
            }
            // The region of an anchor that is added has no later use, so it needs no record.
            if source.is_some() {
                *open = open.map(|parent| self.regions.open(parent, call));
            }
            is_first &= !is_convergent;
        }
    }

    /// The region of the token that a `loop` uses, if any other call could use it there.
    fn parent_of_stranded(
        &self,
        call: Value,
        bundles: &[Vec<Value>],
        open: Option<RegionId>,
    ) -> Option<RegionId> {
        let parent = self.open_region(bundles, open?)?;
        let standing = self.cycles.standing(block_of(call), self.regions.tree[parent].block);
        (matches!(standing, Standing::Outside) && (self.may_fall_back)(call)).then_some(parent)
    }

    /// The region of the one token in `bundles`, if it is still open.
    fn open_region(&self, bundles: &[Vec<Value>], open: RegionId) -> Option<RegionId> {
        let region = *self.regions.of_token.get(&only_token(bundles)?)?;
        self.regions.encloses(region, open).then_some(region)
    }

    /// Whether `call` may use its token. If so, the use closes the regions opened since.
    fn accept_use(&self, call: Value, bundles: &[Vec<Value>], open: &mut Option<RegionId>) -> bool {
        let Some(open) = open else {
            return only_token(bundles).is_some_and(|token| self.source(token).is_some());
        };
        let region = self.open_region(bundles, *open);
        let region = region.filter(|&region| self.fits_cycles(call, region));
        *open = region.unwrap_or(*open);
        region.is_some()
    }

    /// A token enters a cycle only through its heart: a `loop` in the cycle's only entry.
    fn fits_cycles(&self, call: Value, region: RegionId) -> bool {
        match self.cycles.standing(block_of(call), self.regions.tree[region].block) {
            Standing::Outside => true,
            Standing::Header => self.source(call) == Some(Source::Loop),
            Standing::Inside => false,
        }
    }

    fn source(&self, value: Value) -> Option<Source> {
        self.sources.get(&value.callee()?).copied()
    }
}

fn only_token(bundles: &[Vec<Value>]) -> Option<Value> {
    let [inputs] = bundles else { return None };
    let [token] = inputs[..] else { return None };
    Some(token)
}

fn apply(call: Value, repair: Repair) {
    let message = match repair {
        Repair::BecomeParent => {
            "this convergence token has lost its loop, and gave way to its parent token"
        }
        Repair::BecomeAnchor => {
            "this convergence token does not fit the control flow, and became an anchor"
        }
        Repair::AnchorBefore => {
            "this convergent call had no valid token, and was anchored; which threads take part is up to the implementation"
        }
        Repair::DropToken => "this call is not convergent, and lost its invalid token",
    };
    let location = call.location().or_else(|| location_of(block_of(call)));
    block_of(call).remark(RemarkKind::Passed, "ConvergenceRepaired", location, message);
    let new_anchor = || Builder::before(call).intrinsic(ANCHOR, &[], &[]);
    match repair {
        Repair::BecomeParent => {
            let parent =
                only_token(&call.convergence_bundles()).expect("it was judged to have one");
            call.replace_all_uses_with(parent);
            call.erase();
        }
        Repair::BecomeAnchor => replace(call, new_anchor()),
        Repair::AnchorBefore => _ = call.with_convergence_token(Some(new_anchor())),
        Repair::DropToken => _ = call.with_convergence_token(None),
    }
}

fn replace(token: Value, replacement: Value) {
    let name = token.name();
    token.replace_all_uses_with(replacement);
    token.erase();
    replacement.named(&name);
}

type RegionId = usize;

/// The empty stack.
const OUTSIDE: RegionId = 0;

/// All stacks of open regions as one tree, and the region of each token.
///
/// What lies under a token is fixed when it is defined, so a stack is a path to the root and costs
/// nothing to copy. Skew-binary shortcuts (Myers, 1983) make each search logarithmic.
struct Regions {
    tree: Vec<Region>,
    of_token: HashMap<Value, RegionId>,
}

struct Region {
    block: Block,
    parent: RegionId,
    shortcut: RegionId,
    depth: usize,
}

impl Regions {
    fn new(entry: Block) -> Self {
        let outside = Region { block: entry, parent: OUTSIDE, shortcut: OUTSIDE, depth: 0 };
        Self { tree: vec![outside], of_token: HashMap::new() }
    }

    fn open(&mut self, parent: RegionId, token: Value) -> RegionId {
        let near = &self.tree[parent];
        let middle = &self.tree[near.shortcut];
        let far = &self.tree[middle.shortcut];
        let shortcut = if near.depth - middle.depth == middle.depth - far.depth {
            middle.shortcut
        } else {
            parent
        };
        self.tree.push(Region { block: block_of(token), parent, shortcut, depth: near.depth + 1 });
        self.of_token.insert(token, self.tree.len() - 1);
        self.tree.len() - 1
    }

    /// The topmost region of a stack that passes a test which all those under it pass too.
    fn innermost(&self, mut top: RegionId, passes: impl Fn(RegionId) -> bool) -> RegionId {
        while !passes(top) {
            let Region { parent, shortcut, .. } = self.tree[top];
            top = if passes(shortcut) { parent } else { shortcut };
        }
        top
    }

    fn encloses(&self, outer: RegionId, top: RegionId) -> bool {
        self.innermost(top, |region| self.tree[region].depth <= self.tree[outer].depth) == outer
    }

    fn common(&self, first: RegionId, second: RegionId) -> RegionId {
        self.innermost(first, |region| self.encloses(region, second))
    }
}
