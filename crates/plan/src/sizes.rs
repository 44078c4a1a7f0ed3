//! The sizes of a nest: how trip counts follow from the parameters, and which values to plan for.

use heddle_isl::{Context, Error};
use heddle_machine::Machine;
use heddle_scop::{
    Affine, Bound, Operation, ParameterId, Polyhedron, Range, Scop, Statement, Subscript,
    Threshold, Variable,
};

use crate::profile::{Profile, typed_accesses, usual_position};

/// A constant this large in a bound is the limit of an integer type.
const HUGE: i64 = 1 << 24;
/// What is expected of a filter's width, and of a loop that repeats a sweep.
const TYPICAL_TAPS: f64 = 5.0;
const TYPICAL_REPEATS: f64 = 100.0;
/// A nest is planned for sides at least this long, and for no more instances than run in seconds.
const LEAST_TYPICAL_SIDE: f64 = 200.0;
const MOST_TYPICAL_INSTANCES: f64 = 4e9;

/// A limit on the trips of a loop: `share * span / divisor`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Length {
    /// In the parameters.
    pub span: Affine,
    divisor: i64,
    /// A half for the side of a triangle, whose mean length that is.
    share: f64,
    /// Whether no counter moves either of its ends.
    pub is_fixed: bool,
}

/// A value for each parameter.
#[derive(Clone, Debug)]
pub(crate) struct Sizes(Vec<f64>);

/// Spans that can vary independently, and that together fix all others.
pub(crate) struct Dimensions {
    all: Vec<Dimension>,
    parameters: usize,
    /// The value of each in a large problem.
    pub typical: Vec<f64>,
}

struct Dimension {
    span: Affine,
    /// The parameter that follows from it, given the dimensions before it.
    pivot: ParameterId,
    role: Role,
    /// The limit that the guard's assumptions set, as the length of a fixed array does.
    most: f64,
}

/// What the loops along a dimension do. Where statements differ, the first of these counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// They walk an array.
    Side,
    /// They slide a window, as `k` does in `out[x] += in[x + k]`.
    Taps,
    /// They only count, in an innermost loop.
    Count,
    /// They touch the same elements again.
    Repeats,
}

impl Length {
    /// The limits on the loop of `statement` at `depth`.
    pub fn all(isl: &Context, statement: &Statement, depth: usize) -> Result<Vec<Self>, Error> {
        let is_own = |constraint: &&Affine| constraint.counters().next_back() == Some(depth);
        let own = Polyhedron::new(statement.domain.iter().filter(is_own).cloned()).bounds(depth);
        let mut lengths = Self::between(&own, 1.0);
        let slides = own.lower.iter().chain(&own.upper).any(|end| !end.numerator.is_invariant());
        let has_one_side = own.lower.len() + own.upper.len() > 2 * lengths.len();
        if lengths.is_empty() || slides && has_one_side {
            let domain = Polyhedron::new(statement.domain.iter().cloned());
            let shadow = domain.range(isl, &Affine::counter(depth), 0)?;
            let wider = Self::between(&shadow, if slides { 0.5 } else { 1.0 });
            lengths.extend(wider.into_iter().map(|it| Self { is_fixed: !slides, ..it }));
        }
        Ok(lengths)
    }

    fn between(range: &Range, share: f64) -> Vec<Self> {
        let length = |lower: &Bound, upper: &Bound| {
            let divisor = lower.divisor * upper.divisor;
            let span = upper.numerator.clone() * lower.divisor
                - lower.numerator.clone() * upper.divisor
                + divisor;
            let is_fixed = lower.numerator.is_invariant();
            let is_telling = span.is_invariant() && span.offset().abs() < HUGE;
            is_telling.then_some(Self { span, divisor, share, is_fixed })
        };
        let pairs = range.lower.iter().flat_map(|l| range.upper.iter().map(move |u| (l, u)));
        let is_modest = |end: &Bound| end.divisor < HUGE && end.numerator.offset().abs() < 1 << 36;
        let pairs = pairs.filter(|(lower, upper)| is_modest(lower) && is_modest(upper));
        pairs.filter_map(|(lower, upper)| length(lower, upper)).collect()
    }

    pub fn trips(&self, sizes: &Sizes) -> f64 {
        (self.share * (sizes.value(&self.span) / self.divisor as f64).floor()).max(1.0)
    }
}

impl Sizes {
    pub fn meet(&self, threshold: &Threshold) -> bool {
        let factors = threshold.factors.iter().map(|factor| self.value(factor));
        factors.product::<f64>() >= threshold.at_least as f64
    }

    /// The value of a function of the parameters.
    pub fn value(&self, function: &Affine) -> f64 {
        let terms = parameters(function).map(|(id, factor)| factor as f64 * self.0[id.0]);
        function.offset() as f64 + terms.sum::<f64>()
    }
}

impl Dimensions {
    pub fn of(scop: &Scop, profiles: &[Profile], machine: &Machine) -> Self {
        let mut spans: Vec<(usize, &Affine, Role)> = Vec::new();
        for (statement, profile) in scop.statements.iter().zip(profiles) {
            for (depth, lengths) in profile.lengths.iter().enumerate() {
                let role = Role::of(statement, depth);
                // The width of an image also limits its filter's, through the padding.
                let role_of = |it: &Length| if it.is_fixed { role } else { Role::Side };
                spans.extend(lengths.iter().map(|it| (statement.depth(), &it.span, role_of(it))));
            }
        }
        spans.sort_by_key(|&(depth, _, role)| (std::cmp::Reverse(depth), role));
        let mut dimensions = Self {
            all: independent(scop, &spans),
            parameters: scop.parameters.len(),
            typical: vec![],
        };
        dimensions.find_margins(scop);
        dimensions.typical = dimensions.outgrowing_caches(scop, profiles, machine);
        dimensions
    }

    /// The parameters at which each dimension has its value in `values`, as far as it can.
    pub fn sizes(&self, values: &[f64]) -> Sizes {
        let mut sizes = Sizes(vec![0.0; self.parameters]);
        for (Dimension { span, pivot, most, .. }, value) in self.all.iter().zip(values) {
            let factor = span.coefficient(Variable::Parameter(*pivot)) as f64;
            sizes.0[pivot.0] = ((value - sizes.value(span)) / factor).min(*most);
        }
        sizes
    }

    /// The values at which all sides are `side` long.
    pub fn square(&self, side: f64) -> Vec<f64> {
        let value = |dimension: &Dimension| match dimension.role {
            Role::Side | Role::Count => side,
            Role::Taps => TYPICAL_TAPS,
            Role::Repeats => TYPICAL_REPEATS,
        };
        self.all.iter().map(value).collect()
    }

    /// The dimension that differs from `span` by a constant.
    pub fn along(&self, span: &Affine) -> Option<usize> {
        self.all.iter().position(|it| (it.span.clone() - span.clone()).as_constant().is_some())
    }

    /// The rows at an image's edge are few, if the guard assumes that the filter is wider.
    fn find_margins(&mut self, scop: &Scop) {
        let is_taps = |it: &&Dimension| it.role == Role::Taps;
        let taps: Vec<ParameterId> = self.all.iter().filter(is_taps).map(|it| it.pivot).collect();
        for dimension in &mut self.all {
            let limits = |constraint: &Affine| {
                constraint.coefficient(Variable::Parameter(dimension.pivot)) < 0
                    && constraint.offset() < HUGE
                    && parameters(constraint).any(|(_, factor)| factor > 0)
                    && parameters(constraint).all(|(id, factor)| factor < 0 || taps.contains(&id))
            };
            if scop.context.iter().any(limits) {
                dimension.role = Role::Taps;
            }
        }
    }

    /// The least square problem whose arrays are twice the last cache.
    fn outgrowing_caches(&self, scop: &Scop, profiles: &[Profile], machine: &Machine) -> Vec<f64> {
        let is_large = |side: &f64| {
            let sizes = self.sizes(&self.square(*side));
            let (mut bytes, mut instances) = (vec![0.0_f64; scop.arrays.len()], 0.0_f64);
            for (statement, profile) in scop.statements.iter().zip(profiles) {
                let extents = profile.extents_at(&sizes);
                instances = instances.max(extents.iter().product());
                for (access, ty, _) in typed_accesses(statement) {
                    let longest = |subscript: &Subscript| {
                        if let Subscript::Modulo(_, modulus) = subscript {
                            return *modulus as f64;
                        }
                        let depths = profile.selects(subscript).depths();
                        depths.map(|depth| extents[depth]).fold(1.0, f64::max)
                    };
                    let elements: f64 = access.subscripts.iter().map(longest).product();
                    if !scop[access.array].is_temporary() {
                        let known = &mut bytes[access.array.0];
                        *known = known.max(elements * ty.bytes() as f64);
                    }
                }
            }
            bytes.iter().sum::<f64>() >= 2.0 * machine.core().caches[2].bytes as f64
                || instances >= MOST_TYPICAL_INSTANCES
        };
        let longer = |side: &f64| Some((side * 1.25).round()).filter(|&it| it < HUGE as f64);
        let sides: Vec<f64> = std::iter::successors(Some(LEAST_TYPICAL_SIDE), longer).collect();
        self.square(sides[sides.partition_point(|side| !is_large(side)).min(sides.len() - 1)])
    }
}

/// Picks spans that each bring in a parameter, the simplest and then the first in `spans`.
fn independent(scop: &Scop, spans: &[(usize, &Affine, Role)]) -> Vec<Dimension> {
    let (mut all, mut is_known) = (Vec::new(), vec![false; scop.parameters.len()]);
    // With loops over `0..m`, `m..n` and `0..n`, choosing the first and last would empty the second.
    let is_subtracted = |id: ParameterId| {
        spans.iter().any(|(_, span, _)| span.coefficient(Variable::Parameter(id)) < 0)
    };
    loop {
        let candidates = spans.iter().filter_map(|&(_, span, role)| {
            let open = || parameters(span).filter(|(id, _)| !is_known[id.0]);
            let (pivot, factor) = open().max_by_key(|(_, factor)| factor.signum())?;
            let subtracts = parameters(span).any(|(_, factor)| factor < 0);
            let rank = (open().count(), factor < 0, !is_subtracted(pivot), !subtracts);
            Some((rank, span, pivot, role))
        });
        let Some((_, span, pivot, role)) = candidates.min_by_key(|(rank, ..)| *rank) else {
            return all;
        };
        parameters(span).for_each(|(id, _)| is_known[id.0] = true);
        let limits = scop.context.iter().filter_map(|constraint| {
            let factor = constraint.coefficient(Variable::Parameter(pivot));
            (factor < 0 && constraint.terms().count() == 1).then(|| constraint.offset() / -factor)
        });
        let most = limits.min().map_or(f64::INFINITY, |limit| limit as f64);
        all.push(Dimension { span: span.clone(), pivot, role, most });
    }
}

impl Role {
    fn of(statement: &Statement, depth: usize) -> Self {
        let positions = |accesses: &mut dyn Iterator<Item = &'_ heddle_scop::Access>| {
            let subscripts = accesses.flat_map(|access| &access.subscripts);
            let moving = subscripts.filter_map(usual_position).filter(|it| it.slope(depth) != 0);
            moving.cloned().collect::<Vec<Affine>>()
        };
        let is_window = |position: &Affine| {
            position.counters().count() > 1 && position.counters().next_back() == Some(depth)
        };
        let (mut all, written) =
            (positions(&mut statement.accesses()), positions(&mut statement.writes()));
        // A window may also slide inside a subscript that takes computing.
        all.extend(statement.values.iter().filter_map(|(_, node)| match &node.operation {
            Operation::Index(position) if is_window(position) => Some(position.clone()),
            _ => None,
        }));
        if all.is_empty() && depth + 1 < statement.depth() {
            Self::Repeats
        } else if all.is_empty() {
            Self::Count
        } else if written.is_empty() && all.iter().any(is_window) {
            Self::Taps
        } else {
            Self::Side
        }
    }
}

fn parameters(function: &Affine) -> impl Iterator<Item = (ParameterId, i64)> + '_ {
    function.terms().filter_map(|(variable, factor)| match variable {
        Variable::Parameter(id) => Some((id, factor)),
        Variable::Counter(_) => None,
    })
}
