//! Polynomials as the model's affine functions. Each invariant monomial is a parameter.

use heddle_scop::{Affine, Loop, LoopId, Parameter, ParameterId};

use super::{Modeler, Reference};
use crate::Rejection;
use crate::algebra::{Definition, GREATEST_COEFFICIENT, Poly, Symbol};
use crate::names::fresh;
use crate::rejection::{MOST_PARAMETERS, limit};
use crate::variables::counter_name;
use crate::walk::{LONGEST_PERIOD, Place};

/// Facts with greater numbers only say that nothing overflows, which helps no plan.
const GREATEST_IN_CONTEXT: i128 = 1 << 20;

impl Modeler<'_, '_> {
    /// Whether [`Self::affine`] takes `poly`.
    pub(super) fn is_index(&self, poly: &Poly) -> bool {
        self.algebra.is_affine(poly) && poly.magnitude() <= GREATEST_COEFFICIENT
    }

    /// `poly`, which must be an index, as a function of the counters of `loops`.
    pub(super) fn affine(&mut self, poly: &Poly, loops: &[Symbol]) -> Affine {
        let small = |number: i128| i64::try_from(number).expect("an index has small factors");
        let mut affine = Affine::constant(small(poly.offset()));
        for (part, factor) in self.parts(poly) {
            let depth = loops.iter().position(|&counter| part.as_symbol() == Some(counter));
            let variable = depth.map(Affine::counter).unwrap_or_else(|| {
                assert!(!self.algebra.varies(&part), "a counter is used outside its loop");
                self.model.indices.insert(part.clone());
                Affine::parameter(self.parameter(part))
            });
            self.model.greatest_factor = self.model.greatest_factor.max(factor.abs());
            affine = affine + variable * small(factor);
        }
        affine
    }

    /// The bounds of one loop. If it is unrolled by hand, as `i += 4` with four stores suggests,
    /// they count its iterations, so that four times as many are affine too.
    pub(super) fn bounds_of(&self, counter: Symbol) -> Vec<Poly> {
        let counted = &self.trace.loops[&counter];
        let [lower, upper] = &counted.bounds[..] else { return counted.bounds.clone() };
        let step = -upper.slope(counter).offset();
        let inside = || self.references.values().filter(|it| it.place.loops.contains(&counter));
        let neighbours = |own: &Reference| {
            inside().filter(|it| !it.writes && (&it.address - &own.address).degree() == 0).count()
        };
        let stores = inside().filter(|it| it.writes).count();
        // A loop that only adds to scalars shows its copies by its reads.
        let copies = if stores > 0 || step < 2 {
            stores
        } else {
            inside().map(neighbours).max().unwrap_or(0)
        };
        let all = self.trace.loops.values().flat_map(|other| &other.bounds);
        let is_tile_loop = all.filter(|bound| !bound.slope(counter).is_zero()).count() > 2;
        if step < 2 || (copies as i128) < step || is_tile_loop || self.algebra.varies(&counted.last)
        {
            return counted.bounds.clone();
        }
        vec![lower.clone(), &counted.last - counter]
    }

    pub(super) fn parameter(&mut self, poly: Poly) -> ParameterId {
        let name = poly.as_symbol().and_then(|symbol| self.algebra.name(symbol));
        let (index, is_new) = self.model.parameters.insert_full(poly);
        if is_new {
            let name = self.model.fresh_name(&name.unwrap_or_else(|| format!("p{index}")));
            self.model.scop.parameters.push(Parameter { name, is_increment: false });
        }
        ParameterId(index)
    }

    pub(super) fn loop_id(&mut self, counter: Symbol, depth: usize) -> LoopId {
        let (index, is_new) = self.loops.insert_full(counter);
        if is_new {
            let Definition::Counter(origin, _) = *self.algebra.definition(counter) else {
                unreachable!("a loop has a counter");
            };
            let header = origin.as_block();
            let source = header.and_then(|header| self.survey.loop_headed_by(header));
            let line = source.map_or(origin.location(), |source| source.location());
            let is_counter = |phi: &heddle_llvm::Value| {
                self.trace.terms.get(phi).is_some_and(|term| term.poly == counter.into())
            };
            let phis = header.into_iter().flat_map(|header| header.phis());
            let name = source.and_then(|source| counter_name(source, phis.filter(is_counter)));
            let name = name.unwrap_or_else(|| format!("i{depth}"));
            let scop = &mut self.model.scop;
            let is_around = |other: Symbol| {
                let Definition::Counter(origin, _) = *self.algebra.definition(other) else {
                    return false;
                };
                let other = origin.as_block().and_then(|it| self.survey.loop_headed_by(it));
                other != source && other.zip(header).is_some_and(|(it, own)| it.contains(own))
            };
            let around = self.loops.iter().zip(&scop.loops).filter(|(other, _)| is_around(**other));
            let taken = scop.parameters.iter().map(|parameter| &parameter.name);
            let name = fresh(&name, taken.chain(around.map(|(_, outer)| &outer.name)));
            scop.loops.push(Loop { name, line: line.map_or(0, |location| location.line()) });
        }
        LoopId(index)
    }

    /// `poly` without the divisions of its remainders that wrap at most once at `place`.
    pub(super) fn unwrapped(&mut self, poly: &Poly, place: &Place) -> Poly {
        poly.map(|symbol| match self.algebra.definition(symbol).clone() {
            Definition::Remainder(x, by)
                if self.algebra.varies(&x)
                    && self.algebra.is_affine(&x)
                    && by.as_constant().is_none_or(|period| period > LONGEST_PERIOD as i128) =>
            {
                let known = self.trace.known_at(self.algebra, place);
                let mut within = |least: i128, most: i128| {
                    [&x - &by * least, &by * most - 1 - &x]
                        .iter()
                        .all(|room| self.algebra.proves(&known, room))
                };
                let (inside, other) = match (within(0, 1), within(-1, 1), within(0, 2)) {
                    (true, ..) => return x,
                    (_, true, _) => (x.clone(), &x + &by),
                    (.., true) => (&by - 1 - &x, &x - &by),
                    _ if self.is_window_on_ring(&x, &by) => {
                        return self.wrapped_once(x, &by, place);
                    }
                    _ => return symbol.into(),
                };
                let inside = self.algebra.at_least_zero(&inside);
                self.algebra.choice(inside, x, other)
            }
            _ => symbol.into(),
        })
    }

    /// Whether `position` is a counter that goes once round a ring of `size`, and an offset that
    /// only the loops of a window decide.
    fn is_window_on_ring(&self, position: &Poly, size: &Poly) -> bool {
        let counters = position.symbols().filter(|&it| self.algebra.is_counter(it));
        let (ring, window): (Vec<Symbol>, Vec<Symbol>) =
            counters.partition(|it| self.trace.loops[it].last == size - 1);
        let known = self.trace.bounds(&window).iter().flat_map(Poly::symbols).collect::<Vec<_>>();
        matches!(ring[..], [only] if position.slope(only) == 1.into()
            && (position - only).symbols().all(|it| known.contains(&it)))
            && !window.is_empty()
            && size.symbols().all(|it| !known.contains(&it))
    }

    /// The remainder of `position`, which the guard shows to be less than a turn off the ring.
    fn wrapped_once(&mut self, position: Poly, size: &Poly, place: &Place) -> Poly {
        self.assume_at_least_zero(&(&position + size), place);
        self.assume_at_least_zero(&(size * 2 - 1 - &position), place);
        let [has_begun, has_room] =
            [position.clone(), size - 1 - &position].map(|it| self.algebra.at_least_zero(&it));
        let later = self.algebra.choice(has_room, position.clone(), &position - size);
        self.algebra.choice(has_begun, later, position + size)
    }

    /// Refuses a nest whose statements so far have too many parameters.
    pub(super) fn limit_parameters(&self) -> Result<(), Rejection> {
        limit(self.model.indices.len(), "sizes and offsets", MOST_PARAMETERS)
    }

    /// Gives the model the facts that speak only of its parameters.
    pub(super) fn state_context(&mut self) {
        let indices: Vec<Poly> = self.model.indices.iter().cloned().collect();
        for fact in self.algebra.background(&indices) {
            let is_known =
                self.parts(&fact).iter().all(|(part, _)| self.model.indices.contains(part));
            if fact.magnitude() <= GREATEST_IN_CONTEXT && is_known {
                let fact = self.affine(&fact, &[]);
                self.model.scop.context.push(fact);
            }
        }
    }

    /// The variables of `poly` with their factors. A difference of pointers is one variable.
    fn parts(&mut self, poly: &Poly) -> Vec<(Poly, i128)> {
        let pointers = poly.filter(|m, _| {
            m.factors().iter().any(|&s| matches!(self.algebra.definition(s), Definition::Number(_)))
        });
        let others = poly.without_offset() - &pointers;
        let mut parts: Vec<_> =
            others.terms().map(|(m, k)| (Poly::term(m.clone(), 1), k)).collect();
        if !pointers.is_zero() {
            let factor = pointers.content() * pointers.sign();
            parts.push((pointers.scaled_down(factor), factor));
        }
        // A parameter is a size where it can be, and no negated one.
        for (part, factor) in &mut parts {
            let (negated, known) = (-&*part, &self.model.indices);
            if known.contains(&negated)
                || (!known.contains(part)
                    && !self.algebra.varies(part)
                    && self.algebra.proves(&[], &negated))
            {
                (*part, *factor) = (negated, -*factor);
            }
        }
        parts
    }
}
