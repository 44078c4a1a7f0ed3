//! Whether one location may live in a register through one loop, and how it is stored back.

use std::collections::HashSet;
use std::fmt;
use std::iter::successors;

use heddle_llvm::{Analyses, Effect, Opcode, Place, TypeKind, Value};

use super::body::{Body, Candidate};
use super::history::{Hazard, History, Witness};
use crate::location::{Address, Location};
use crate::privacy::{Answer, Privacy, is_fresh_allocation};

/// How many phis are searched for one that already carries the location's value.
const MAX_PHIS: usize = 64;

/// A legal promotion.
pub struct Promotion {
    pub candidate: Candidate,
    pub alignment: u32,
    /// Whether the store after the loop runs only if one in the loop did.
    pub is_flagged: bool,
    /// Whether the location is private even if no access in the loop runs.
    pub is_private: bool,
    pub initial: Initial,
}

/// What the register holds when the loop starts.
#[derive(Clone, Copy)]
pub enum Initial {
    /// The contents of memory.
    Loaded,
    /// Nothing reads it, so it may start as this phi of the header does, and then be that phi.
    Like(Value),
}

/// Why a private location stays in memory.
#[derive(Clone, Copy)]
pub enum Refusal {
    Ordered,
    MixedAccesses,
    UnsupportedType,
    UnsupportedEdges,
    Unwinds,
    Synchronizes,
    Sanitized,
    MayBeInvalid,
    TouchedByCall,
    Aliased,
    NoGain,
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Ordered => "an access to it is volatile or an ordered atomic",
            Self::MixedAccesses => "its accesses differ in type or atomicity",
            Self::UnsupportedType => {
                "its type is not a number, a pointer or a vector of whole bytes"
            }
            Self::UnsupportedEdges => "the loop has no exit, or an edge that cannot hold code",
            Self::Unwinds => "an exception may leave the loop",
            Self::Synchronizes => "the loop synchronizes, and no private access is sure to run",
            Self::Sanitized => "an early load could race, which ThreadSanitizer would report",
            Self::MayBeInvalid => {
                "its address may be invalid before the loop, or misaligned for an atomic"
            }
            Self::TouchedByCall => "a call in the loop may read or write it",
            Self::NoGain => {
                "its update would then delay every iteration; an annotation overrides this"
            }
            Self::Aliased => "another access in the loop may overlap it",
        })
    }
}

pub struct Judge<'a> {
    pub analyses: Analyses,
    pub privacy: &'a mut Privacy,
    pub history: &'a History,
    pub body: &'a Body,
}

impl Judge<'_> {
    pub fn judge(mut self, candidate: Candidate) -> Result<Promotion, Refusal> {
        let (body, header) = (self.body, self.body.within.header());
        check_accesses(&candidate)?;
        let mut edges =
            body.entries.iter().map(|&from| (from, header)).chain(body.exits.iter().copied());
        let is_landing_pad = header
            .instructions()
            .any(|instruction| instruction.opcode() == Some(Opcode::LandingPad));
        require(
            !body.exits.is_empty()
                && !is_landing_pad
                && edges.all(|(from, to)| to.can_split_edge_from(from)),
            Refusal::UnsupportedEdges,
        )?;
        let rests_on_types = self.check_isolation(&candidate)?;

        let object = candidate.location.start.base.underlying_object();
        require(!body.may_unwind || self.dies_on_unwinding(object), Refusal::Unwinds)?;
        let is_owned = self.is_owned(&candidate, object);
        require(is_owned || !body.may_synchronize, Refusal::Synchronizes)?;
        require(
            is_owned || !header.function().has_attribute("sanitize_thread"),
            Refusal::Sanitized,
        )?;
        let alignment = self.known_alignment(&candidate, is_owned).ok_or(Refusal::MayBeInvalid)?;

        // If no store is sure to run, the store after the loop may be new. It must then write back
        // exactly what memory holds, which types cannot promise for an access that never happened.
        let surely_stores =
            self.certain(&candidate).any(|access| access.opcode() == Some(Opcode::Store));
        let twin = twin_phi(&candidate, body);
        let may_invent_store = || {
            is_owned
                && !rests_on_types
                && twin.is_none()
                && self.is_writable(&candidate, object, alignment)
        };
        let is_flagged = !surely_stores && !may_invent_store();
        let is_private = is_owned && self.privacy.of_object(object) != Answer::Lent;
        Ok(Promotion {
            candidate,
            alignment,
            is_flagged,
            is_private,
            initial: twin.map_or(Initial::Loaded, Initial::Like),
        })
    }

    /// Checks that nothing else in the loop touches the location, and returns whether it took
    /// type-based alias analysis to show that nothing else writes it.
    fn check_isolation(&mut self, candidate: &Candidate) -> Result<bool, Refusal> {
        let aliases = self.analyses.aliases(self.body.within.header().function());
        let own: HashSet<Value> = candidate.accesses.iter().copied().collect();
        let tbaa = candidate.store.metadata("tbaa");
        let tbaa = tbaa
            .filter(|_| candidate.accesses.iter().all(|access| access.metadata("tbaa") == tbaa));
        let mut rests_on_types = false;
        for &other in self.body.memory.iter().filter(|other| !own.contains(other)) {
            let effect = |tbaa| aliases.own_effect(other, candidate.store, tbaa);
            let touches = |effect: Effect| effect.reads || effect.writes;
            let untyped = effect(None);
            if touches(untyped) && !self.privacy.are_apart(candidate.store, other) {
                require(
                    tbaa.is_some() && !touches(effect(tbaa)),
                    if other.is_call() { Refusal::TouchedByCall } else { Refusal::Aliased },
                )?;
                rests_on_types |= untyped.writes;
            }
        }
        Ok(rests_on_types)
    }

    fn dies_on_unwinding(&mut self, object: Value) -> bool {
        object.opcode() == Some(Opcode::Alloca)
            || has_attribute(object, "byval")
            || has_attribute(object, "dead_on_unwind")
            || (is_fresh_allocation(object, self.analyses)
                && self.privacy.is_owned_in(object, self.body.within.header()))
    }

    /// Whether the location is known to be private as soon as the loop is entered.
    fn is_owned(&mut self, candidate: &Candidate, object: Value) -> bool {
        // Only a stack slot can hold a new object at the same address, seen through the same pointer.
        let is_same_object = |witness| {
            object.opcode() != Some(Opcode::Alloca)
                || self.history.is_undisturbed(
                    Some(witness),
                    self.body,
                    candidate.store,
                    Hazard::Lifetime,
                )
        };
        let mut certain =
            candidate.accesses.iter().filter(|access| self.body.certain.contains(access));
        self.witness(candidate, Witness::Tagged).is_some_and(is_same_object)
            || certain.any(|&access| self.privacy.of_access(access).is_exclusive())
            || self.privacy.is_owned_in(object, self.body.within.header())
    }

    /// The alignment with which the location can be loaded before the loop, if it can be at all.
    /// An access that may never run promises nothing. An atomic cannot do with less than its own.
    fn known_alignment(&self, candidate: &Candidate, is_owned: bool) -> Option<u32> {
        let stated = candidate.accesses.iter().map(|access| access.alignment()).min()?;
        let least = if candidate.store.is_atomic() { stated } else { 1 };
        successors(Some(stated), |alignment| Some(alignment / 2))
            .take_while(|&alignment| alignment >= least)
            .find(|&alignment| self.is_loadable(candidate, alignment, is_owned))
    }

    fn is_loadable(&self, candidate: &Candidate, alignment: u32, is_owned: bool) -> bool {
        let hazard = if is_owned { Hazard::Free } else { Hazard::FreeByAnyThread };
        self.certain(candidate).next().is_some()
            || self.is_known_valid(candidate, alignment)
            || self.witness(candidate, Witness::Access).is_some_and(|witness| {
                witness.alignment() >= alignment
                    && self.history.is_undisturbed(
                        Some(witness),
                        self.body,
                        candidate.store,
                        hazard,
                    )
            })
    }

    fn is_writable(&self, candidate: &Candidate, object: Value, alignment: u32) -> bool {
        let undisturbed =
            |since| self.history.is_undisturbed(since, self.body, candidate.store, Hazard::Free);
        let follows =
            |kind| self.witness(candidate, kind).is_some_and(|witness| undisturbed(Some(witness)));
        if follows(Witness::Store) {
            return true;
        }
        if object.is_global_variable() {
            return object.is_definitive_global()
                && !object.is_constant_global()
                && !object.has_section();
        }
        if object.is_argument() {
            let is_writable = has_attribute(object, "byval") || has_attribute(object, "writable");
            return is_writable && self.is_known_valid(candidate, alignment) && undisturbed(None);
        }
        // LLVM calls an object dereferenceable even after its end, which suffices only for a load.
        let birth = if object.opcode() == Some(Opcode::Alloca) {
            let start = self.history.witness(
                Address { base: object, offset: 0 },
                Witness::LifetimeStart,
                self.body,
            );
            start.or_else(|| (!self.history.has_lifetime_markers(object)).then_some(object))
        } else if is_fresh_allocation(object, self.analyses) {
            Some(object)
        } else {
            return false;
        };
        self.certain(candidate).next().is_some()
            || follows(Witness::Access)
            || (birth.is_some() && undisturbed(birth))
    }

    fn is_known_valid(&self, candidate: &Candidate, alignment: u32) -> bool {
        let start = self.body.within.header().instructions().next().expect("a block is not empty");
        self.analyses.is_loadable_at(
            candidate.store.operand(1),
            candidate.store.operand(0).ty(),
            alignment,
            start,
        )
    }

    /// The nearest access of this kind that covers the location and dominates the loop.
    fn witness(&self, candidate: &Candidate, kind: Witness) -> Option<Value> {
        let module = self.body.within.header().function().module();
        let witness = self.history.witness(candidate.location.start, kind, self.body)?;
        Location::of(witness, module)?.covers(candidate.location).then_some(witness)
    }

    fn certain(&self, candidate: &Candidate) -> impl Iterator<Item = Value> {
        candidate.accesses.iter().copied().filter(|access| self.body.certain.contains(access))
    }
}

fn check_accesses(candidate: &Candidate) -> Result<(), Refusal> {
    let store = candidate.store;
    for access in &candidate.accesses {
        require(
            !access.is_volatile() && access.is_atomic() == access.is_unordered_atomic(),
            Refusal::Ordered,
        )?;
        require(
            access.accessed_type() == store.accessed_type()
                && access.is_atomic() == store.is_atomic(),
            Refusal::MixedAccesses,
        )?;
    }
    let ty = store.operand(0).ty();
    let is_number = ty.is_int() || ty.is_float() || ty.kind() == TypeKind::Vector;
    require(
        ty.is_pointer() || (is_number && u64::from(ty.bits()) == 8 * candidate.location.bytes),
        Refusal::UnsupportedType,
    )
}

/// A phi of the header that the stored value flows back to, in a loop that never loads the location.
///
/// LLVM hoists the loads of a location whose stores it cannot sink, and leaves such a phi. A second
/// chain of phis beside it would hide the reduction from the vectorizer.
fn twin_phi(candidate: &Candidate, body: &Body) -> Option<Value> {
    if candidate.accesses.iter().any(|access| access.opcode() == Some(Opcode::Load)) {
        return None;
    }
    let mut chain = vec![candidate.store.operand(0)];
    let mut visited = 0;
    while let Some(&value) = chain.get(visited).filter(|_| visited < MAX_PHIS) {
        visited += 1;
        for phi in value.users_up_to(MAX_PHIS)? {
            if phi.opcode() != Some(Opcode::Phi)
                || body.within.is_invariant(phi)
                || chain.contains(&phi)
            {
                continue;
            }
            if phi.block() == Some(body.within.header()) {
                return Some(phi);
            }
            chain.push(phi);
        }
    }
    None
}

fn has_attribute(object: Value, name: &str) -> bool {
    object.function().filter(|_| object.is_argument()).is_some_and(|function| {
        let index = function.parameters().iter().position(|&parameter| parameter == object);
        index.is_some_and(|index| function.attribute(Place::Parameter(index), name).is_some())
    })
}

fn require(holds: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise) }
}
