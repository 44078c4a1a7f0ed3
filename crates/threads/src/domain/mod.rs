//! The execution domain: the code that only the initial thread runs.
//!
//! On the host that is the thread which runs `main`. On a GPU it is one thread of each block, so it
//! says nothing about global memory.
//!
//! A thread keeps its identity, so what a branch reveals about it holds for the rest of the call.
//! [`guards`] finds those facts within a function, whoever calls it. This module adds what holds at
//! the function's entry: the greatest fixed point over all the places that can start it.

mod guards;

use std::collections::HashMap;
use std::fmt::Write;

use heddle_llvm::{Block, Function, Module, Printer, RemarkKind, Value};

use crate::cfg::{block_of, definitions, is_coroutine, is_local, location_of, reverse_post_order};
use guards::Guards;

bitflags::bitflags! {
    /// What is known of every thread that reaches some point. Unreachable code has all the facts.
    #[derive(Clone, Copy, PartialEq)]
    struct Facts: u8 {
        /// It is the initial thread.
        const INITIAL = 1;
        /// Thread 0 of its OpenMP team is the initial thread.
        const INITIAL_LEADS_TEAM = 1 << 1;
        /// It is thread 0 of the team in which it entered this function.
        const LEADS_TEAM = 1 << 2;
        /// The initial thread has the ids (0, 0, 0), as it does not in a generic OpenMP kernel.
        const INITIAL_IS_ORIGIN = 1 << 3;
        const X_IS_ZERO = 1 << 4;
        const Y_IS_ZERO = 1 << 5;
        const Z_IS_ZERO = 1 << 6;
    }
}

const AXES: [Facts; 3] = [Facts::X_IS_ZERO, Facts::Y_IS_ZERO, Facts::Z_IS_ZERO];

impl Facts {
    fn prove_initial(self) -> bool {
        self.contains(Self::INITIAL)
            || self.contains(Self::INITIAL_LEADS_TEAM | Self::LEADS_TEAM)
            || self.contains(
                Self::INITIAL_IS_ORIGIN | Self::X_IS_ZERO | Self::Y_IS_ZERO | Self::Z_IS_ZERO,
            )
    }
}

/// One line a block: `@function %block: initial-thread-only`, or `any-thread`.
pub fn describe_domain(module: Module) -> String {
    let (mut domain, printer, mut text) =
        (Domain::new(module, usize::MAX), Printer::new(module), String::new());
    for function in definitions(module) {
        let name = printer.label(function.as_value());
        for block in function.blocks() {
            let answer =
                if domain.is_initial(block) { "initial-thread-only" } else { "any-thread" };
            _ = writeln!(text, "{name} {}: {answer}", printer.label(block.as_value()));
        }
    }
    text
}

/// Gives a remark at each place where code that only the initial thread runs begins.
pub fn remark_on_domain(module: Module) {
    let mut domain = Domain::new(module, usize::MAX);
    let thread =
        if domain.is_device { "the initial thread of each block" } else { "the initial thread" };
    for function in definitions(module) {
        for block in reverse_post_order(function) {
            let after_guard = block.predecessors().into_iter().any(|from| !domain.is_initial(from));
            if (after_guard || block == function.entry()) && domain.is_initial(block) {
                let location = location_of(block);
                let code = if block == function.entry() {
                    format!(
                        "`{}`",
                        location.map_or_else(|| function.name(), |at| at.function_name())
                    )
                } else {
                    "this branch".to_owned()
                };
                block.remark(
                    RemarkKind::Analysis,
                    "InitialThreadOnly",
                    location,
                    &format!("only {thread} runs {code}"),
                );
            }
        }
    }
}

/// The analysis. It examines only the functions that lead to the code asked about.
pub struct Domain {
    is_device: bool,
    /// Whether a generic OpenMP kernel, here or in another module, may call into this one.
    may_have_generic_kernels: bool,
    /// How many more instructions and uses may be examined. Of functions beyond that, nothing is known.
    pub budget: usize,
    guards: HashMap<Function, Guards>,
    entries: HashMap<Function, Facts>,
}

/// A way in which one function's code starts another function.
#[derive(Clone, Copy)]
enum Start {
    Call,
    /// On every thread of a new team, of which the caller is thread 0.
    HostRegion,
    /// On any threads of the caller's block.
    DeviceRegion,
}

impl Domain {
    pub fn new(module: Module, budget: usize) -> Self {
        let triple = module.triple();
        let is_device =
            ["nvptx", "amdgcn", "r600", "spir", "dxil"].iter().any(|name| triple.starts_with(name));
        let may_have_generic_kernels = module.flag("openmp-device").is_some()
            || module.function(guards::TARGET_INIT).is_some_and(|init| {
                !init.as_value().users().into_iter().all(guards::starts_spmd_kernel)
            });
        Self {
            is_device,
            may_have_generic_kernels,
            budget,
            guards: HashMap::new(),
            entries: HashMap::new(),
        }
    }

    /// Whether the module is for a GPU, where each block of threads has an initial one.
    pub fn is_device(&self) -> bool {
        self.is_device
    }

    /// Whether only the initial thread runs `block`.
    pub fn is_initial(&mut self, block: Block) -> bool {
        self.solve(block.function());
        self.facts_in(block).prove_initial()
    }

    fn facts_in(&self, block: Block) -> Facts {
        let function = block.function();
        self.guards
            .get(&function)
            .map_or(Facts::empty(), |guards| self.entries[&function] | guards.passed(block))
    }

    fn afford(&mut self, function: Function) -> bool {
        let cost = function
            .instructions()
            .chain(function.as_value().each_user())
            .take(self.budget)
            .count();
        self.budget -= cost;
        self.budget > 0
    }

    /// Finds the entry facts of `wanted` and of all that may start it.
    fn solve(&mut self, wanted: Function) {
        let mut starts: HashMap<Function, Vec<(Value, Start, Function)>> = HashMap::new();
        let (mut undiscovered, mut pending) = (vec![wanted], Vec::new());
        while let Some(function) = undiscovered.pop() {
            if self.entries.contains_key(&function) {
                continue;
            }
            if !self.afford(function) {
                self.entries.insert(function, Facts::empty());
                continue;
            }
            let guards = Guards::of(function);
            let sites: Vec<_> = function
                .as_value()
                .users()
                .into_iter()
                .map(|user| (user, start(user, function)))
                .collect();
            let mut facts =
                self.facts_from_outside(function, sites.iter().any(|(_, start)| start.is_none()));
            if guards.starts_generic_kernel {
                facts -= Facts::INITIAL_IS_ORIGIN;
            }
            self.entries.insert(function, facts);
            self.guards.insert(function, guards);
            for (site, start) in sites {
                let Some(start) = start.filter(|_| !facts.is_empty()) else { continue };
                let caller = block_of(site).function();
                starts.entry(caller).or_default().push((site, start, function));
                pending.push((site, start, function));
                undiscovered.push(caller);
            }
        }
        while let Some((site, start, callee)) = pending.pop() {
            let facts = self.entries[&callee] & self.facts_passed(site, start);
            if self.entries.insert(callee, facts) != Some(facts) {
                pending.extend(starts.get(&callee).into_iter().flatten());
            }
        }
    }

    /// What holds when the function is started other than by a known site in this module.
    fn facts_from_outside(&self, function: Function, is_address_taken: bool) -> Facts {
        let unknown = if self.is_device && !self.may_have_generic_kernels {
            Facts::INITIAL_IS_ORIGIN
        } else {
            Facts::empty()
        };
        if is_coroutine(function) {
            Facts::empty()
        } else if function.is_kernel() {
            Facts::INITIAL_IS_ORIGIN | flat_axes(function)
        } else if is_address_taken {
            unknown
        } else if is_local(function.as_value()) {
            Facts::all() - Facts::LEADS_TEAM
        } else if !self.is_device && function.name() == "main" {
            Facts::INITIAL | Facts::INITIAL_LEADS_TEAM
        } else {
            unknown
        }
    }

    fn facts_passed(&self, site: Value, start: Start) -> Facts {
        let block = block_of(site);
        let mut facts = self.facts_in(block);
        let is_initial = facts.prove_initial();
        match start {
            Start::Call => {
                facts.set(Facts::INITIAL, is_initial);
                if self
                    .guards
                    .get(&block.function())
                    .is_some_and(|guards| guards.is_serialized(site))
                {
                    facts -= Facts::INITIAL_LEADS_TEAM;
                }
                facts - Facts::LEADS_TEAM
            }
            Start::HostRegion if is_initial => Facts::INITIAL_LEADS_TEAM,
            Start::HostRegion => Facts::empty(),
            Start::DeviceRegion => facts & Facts::INITIAL_IS_ORIGIN,
        }
    }
}

/// How `user` starts `function`, or `None` if it takes the address for some other purpose.
fn start(user: Value, function: Function) -> Option<Start> {
    let callee = user.called_value()?;
    let mut mentions =
        user.operands().enumerate().filter(|&(_, operand)| operand == function.as_value());
    let (index, None) = (mentions.next()?.0, mentions.next()) else { return None };
    if callee == function.as_value() {
        return Some(Start::Call);
    }
    match (callee.as_function()?.name().as_str(), index) {
        ("__kmpc_fork_call" | "__kmpc_fork_call_if", 2) => Some(Start::HostRegion),
        ("__kmpc_parallel_51" | "__kmpc_parallel_60", 5) => Some(Start::DeviceRegion),
        _ => None,
    }
}

/// The axes along which a kernel requires its block to be one thread long.
fn flat_axes(kernel: Function) -> Facts {
    let sizes: Vec<Option<i64>> = if let Some(list) = kernel.string_attribute("nvvm.reqntid") {
        list.split(',').map(|size| size.trim().parse().ok()).collect()
    } else if let Some(node) = kernel.attachment("reqd_work_group_size") {
        node.operands().iter().map(|size| size.as_value()?.as_int()).collect()
    } else {
        return Facts::empty();
    };
    let is_flat = |axis: &usize| sizes.get(*axis).is_none_or(|&size| size == Some(1));
    let flat: Vec<Facts> = (0..AXES.len()).filter(is_flat).map(|axis| AXES[axis]).collect();
    // A kernel's entry is never initial, even in a block of one thread.
    flat.into_iter().rev().take(2).collect()
}
