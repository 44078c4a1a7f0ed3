//! The planner and the checker share the dependences, so these are worked out twice more: by running
//! through all pairs of instances, and by isl for all sizes.

use std::collections::BTreeSet;

use fastrand::Rng;
use heddle_isl::{Context, Relation};
use heddle_scop::{Access, Affine, Dependence, Instance, Scop, StatementId, Subscript, Variable};

use crate::oracle::{position, value};
use crate::{parse, random_nests, seeds};

/// Two accesses to one array, of which at least one writes.
struct Conflict<'a> {
    statements: [StatementId; 2],
    accesses: [&'a Access; 2],
    reported: Vec<&'a Dependence>,
}

fn for_each_conflict(test: impl Fn(&Scop, &Conflict<'_>) -> Option<bool>) {
    let mut counts = [0; 2];
    for seed in seeds(0..60) {
        let scop = &parse(&random_nests::nest(&mut Rng::with_seed(seed)));
        let all = scop.dependences(&Context::new()).unwrap();
        let uses = scop.statement_ids().flat_map(|id| scop[id].accesses().map(move |it| (id, it)));
        let uses: Vec<_> = uses.collect();
        for (&(source, first), &(sink, second)) in
            uses.iter().flat_map(|a| uses.iter().map(move |b| (a, b)))
        {
            let writes = |id: StatementId, access| scop[id].writes().any(|write| write == access);
            if first.array != second.array || !(writes(source, first) || writes(sink, second)) {
                continue;
            }
            let is_own = |it: &&Dependence| {
                (it.source, it.sink, &it.source_access, &it.sink_access)
                    == (source, sink, first, second)
            };
            let reported = all.iter().filter(is_own).collect();
            let conflict =
                Conflict { statements: [source, sink], accesses: [first, second], reported };
            let exists = test(scop, &conflict);
            let exists =
                exists.unwrap_or_else(|| panic!("{first:?} {second:?}\n{}", scop.body_text()));
            counts[usize::from(exists)] += 1;
        }
    }
    assert!(counts.iter().all(|&count| 10 * count > counts[0] + counts[1]), "{counts:?}");
}

/// The counters of `dependence` past those of its two statements.
fn quotients(scop: &Scop, dependence: &Dependence) -> Vec<usize> {
    let first = scop[dependence.source].depth() + scop[dependence.sink].depth();
    let counters = dependence.pairs.constraints().iter().flat_map(Affine::counters);
    counters.filter(|&it| it >= first).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn dependences_are_the_ordered_pairs_that_touch_one_element() {
    for_each_conflict(|scop, Conflict { statements, accesses, reported }| {
        let parameters = &scop.parameter_values(&[("n", 4), ("m", 3)]);
        let instances = scop.instances_in_order(parameters);
        let of = |end: usize| {
            instances.iter().enumerate().filter(move |it| it.1.statement == statements[end])
        };
        let is_reported = |first: &Instance, second: &Instance| {
            let counters = [&first.counters[..], &second.counters[..]].concat();
            reported.iter().any(|dependence| {
                let quotients = quotients(scop, dependence);
                // Each quotient is one of 0 to 3, and takes two bits of the guess.
                (0..1 << (2 * quotients.len())).any(|guess: i64| {
                    dependence.pairs.constraints().iter().all(|constraint| {
                        let known = constraint.map_counters(|at| {
                            let place = quotients.iter().position(|&it| it == at);
                            place.map_or(Affine::counter(at), |it| {
                                Affine::constant(guess >> (2 * it) & 3)
                            })
                        });
                        value(&known, parameters, &counters) >= 0
                    })
                })
            })
        };
        let mut exists = false;
        for ((before, first), (after, second)) in of(0).flat_map(|a| of(1).map(move |b| (a, b))) {
            let meet = accesses[0].subscripts.iter().zip(&accesses[1].subscripts).all(|(a, b)| {
                let both = position(a, parameters, first).zip(position(b, parameters, second));
                both.is_none_or(|(a, b)| a == b)
            });
            exists |= meet && before < after;
            if (meet && before < after) != is_reported(first, second) {
                return None;
            }
        }
        Some(exists)
    });
}

/// In isl's notation, with the counters numbered from `first`.
fn text(function: &Affine, first: usize) -> String {
    let term = |(variable, factor)| match variable {
        Variable::Counter(depth) => format!(" + {factor} * c{}", first + depth),
        Variable::Parameter(id) => format!(" + {factor} * p{}", id.0),
    };
    format!("({}{})", function.offset(), function.terms().map(term).collect::<String>())
}

fn all_hold(constraints: &[Affine], first: usize) -> String {
    constraints.iter().map(|it| format!("{} >= 0 and ", text(it, first))).collect::<String>()
        + "true"
}

fn names(letter: char, numbers: impl IntoIterator<Item = usize>) -> String {
    numbers.into_iter().map(|it| format!("{letter}{it}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn dependences_are_those_of_isl_at_all_sizes() {
    for_each_conflict(|scop, Conflict { statements, accesses, reported }| {
        let (isl, [source, sink]) = (&Context::new(), statements.map(|id| &scop[id]));
        let (offset, sizes) = (source.depth(), names('p', 0..scop.parameters.len()));
        let (from, to) = (names('c', 0..offset), names('c', offset..offset + sink.depth()));
        let relation = |holds: &str| {
            Relation::parse(isl, &format!("[{sizes}] -> {{ [{from}] -> [{to}] : {holds} }}"))
                .unwrap()
        };

        let place = |subscript: &Subscript, first| match subscript {
            Subscript::Affine(it) => Some(text(it, first)),
            Subscript::Modulo(it, modulus) => Some(format!("({} mod {modulus})", text(it, first))),
            Subscript::Computed { .. } => None,
        };
        let pairs = accesses[0].subscripts.iter().zip(&accesses[1].subscripts);
        let meet: String = pairs
            .filter_map(|(a, b)| Some(format!("{} = {} and ", place(a, 0)?, place(b, offset)?)))
            .collect();
        let is_later = (0..source.shared_depth(sink))
            .rev()
            .fold((statements[0] < statements[1]).to_string(), |tied, a| {
                format!("(c{a} < c{b} or (c{a} = c{b} and {tied}))", b = offset + a)
            });
        let domains =
            format!("{} and {}", all_hold(&source.domain, 0), all_hold(&sink.domain, offset));
        let expected = relation(&format!("{meet}{domains} and {is_later}"));

        let piece = |it: &&Dependence| {
            let unknowns = names('c', quotients(scop, it).into_iter().chain([999]));
            format!("(exists {unknowns} : {}) or ", all_hold(it.pairs.constraints(), 0))
        };
        let actual = relation(&(reported.iter().map(piece).collect::<String>() + "false"));
        let everywhere = Relation::parse_set(isl, &format!("[{sizes}] -> {{ [{from}] }}")).unwrap();
        expected.agrees_with(&actual, &everywhere).unwrap().then_some(!reported.is_empty())
    });
}
