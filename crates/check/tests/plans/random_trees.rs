//! Arbitrary trees, most of them illegal: whatever the checker lets through must keep the bits.

use fastrand::Rng;
use heddle_check::check;
use heddle_isl::Context;
use heddle_plan::{Freedom, Loop, LoopKind, Plan, Tree};
use heddle_scop::{Affine, Scop, StatementId};

use crate::{oracle, parse, random_nests, seeds};

#[test]
fn an_accepted_tree_keeps_the_bits() {
    let (mut accepted, mut wrong) = (0, 0);
    for seed in seeds(0..400) {
        let mut rng = Rng::with_seed(seed);
        let scop = parse(&random_nests::nest(&mut rng));
        let free = |id: StatementId| (id, (0..scop[id].depth()).collect());
        let parts: Vec<Part> = scop.statement_ids().map(free).collect();
        let plan = Plan::new(&scop, tree(&mut rng, &scop, parts));
        let keeps_bits = oracle::keeps_bits(&scop, &scop, &plan, &[("n", 6), ("m", 4)]);
        let text = plan.pseudo_code(&scop);
        let is_accepted = check(&Context::new(), &scop, plan).is_ok();
        assert!(keeps_bits || !is_accepted, "seed {seed}:\n{}{text}", scop.body_text());
        accepted += usize::from(is_accepted);
        wrong += usize::from(!keeps_bits);
    }
    assert!(accepted > 20 && wrong > 20, "{accepted} accepted, {wrong} wrong");
}

/// A statement and the counters that no loop visits yet.
type Part = (StatementId, Vec<usize>);

fn tree(rng: &mut Rng, scop: &Scop, parts: Vec<Part>) -> Tree {
    let fuses = rng.u32(..6) == 0;
    let next_loop = |part: &Part| part.1.first().map(|&depth| scop[part.0].loops[depth]);
    let groups = parts.chunk_by(|a, b| {
        next_loop(a).is_some() && next_loop(b).is_some() && (fuses || next_loop(a) == next_loop(b))
    });
    let trees = groups.map(|group| match group {
        [(id, free)] if free.is_empty() => Tree::Statement(*id),
        _ => any_loop(rng, scop, group.to_vec()),
    });
    Tree::sequence(trees.collect())
}

fn any_loop(rng: &mut Rng, scop: &Scop, mut parts: Vec<Part>) -> Tree {
    let choice = if rng.u32(..4) == 0 { rng.usize(..3) } else { 0 };
    let (sign, skew) = (if rng.u32(..12) == 0 { -1 } else { 1 }, i64::from(rng.u32(..6) == 0));
    let (step, kind) = match rng.u32(..10) {
        0 => (3, LoopKind::Serial),
        1 => (2, LoopKind::Jam),
        2 => (4, LoopKind::Lanes { width: 2 }),
        _ => (1, LoopKind::Serial),
    };
    let mut outer = Loop::axis(Default::default(), step, kind);
    outer.freedom = match rng.u32(..10) {
        0 => Freedom::Parallel,
        1 => Freedom::Pipelined,
        _ => Freedom::Ordered,
    };
    for (id, free) in &mut parts {
        let place = choice % free.len();
        let skew = if free.contains(&0) { 0 } else { skew };
        let shift = i64::from(rng.u32(..12) == 0);
        let row = Affine::counter(free[place]) * sign + Affine::counter(0) * skew + shift;
        outer.rows.insert(*id, row);
        if outer.visits_points() {
            free.remove(place);
        }
    }
    outer.around(tree(rng, scop, parts))
}
