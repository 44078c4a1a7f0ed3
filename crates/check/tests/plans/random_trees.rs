//! Arbitrary trees, most of them illegal: whatever the checker lets through must keep the bits.

use fastrand::Rng;
use heddle_check::check;
use heddle_isl::Context;
use heddle_plan::{Fold, Freedom, Held, Loop, LoopKind, Packed, Plan, Tree};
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

/// The order is the source's, so only the copy can be wrong.
#[test]
fn an_accepted_copy_stands_for_its_memory() {
    let mut counts = [[0; 2]; 3];
    for seed in seeds(0..450) {
        let (rng, kind, isl) = (&mut Rng::with_seed(seed), seed as usize % 3, &Context::new());
        let scop = match kind {
            2 => parse(&with_temporary(rng)),
            _ => parse(&random_nests::nest(rng)),
        };
        let mut plan = Plan::as_written(&scop);
        let id = StatementId(rng.usize(..scop.statements.len()));
        let (statement, level) = (&scop[id], rng.usize(..scop[id].depth()));
        let outer = loop_above(&mut plan.tree, id, level);
        match (kind, rng.choice(statement.reads().collect::<Vec<_>>())) {
            (0, Some((value, _))) => outer.packed.push(Packed { statement: id, value }),
            (1, _) => outer
                .held
                .push(Held { statements: vec![id], access: statement.stores[0].access.clone() }),
            _ => plan.scratch.values_mut().for_each(|scratch| {
                (scratch.private_levels, scratch.fits_registers) = (rng.usize(..3), false);
                let folds = [Fold::Dropped, Fold::Whole, Fold::Whole, Fold::Tile(0)];
                scratch.folds.fill_with(|| folds[rng.usize(..folds.len())]);
            }),
        }
        let keeps_bits = oracle::keeps_bits(&scop, &scop, &plan, &[("n", 5), ("m", 4)]);
        let story = format!("seed {seed}:\n{}{:?}", scop.body_text(), plan);
        let is_accepted = check(isl, &scop, plan).is_ok();
        assert!(keeps_bits || !is_accepted, "{story}");
        counts[kind][0] += usize::from(is_accepted);
        counts[kind][1] += usize::from(!keeps_bits);
    }
    assert!(
        counts.as_flattened().iter().all(|&count| count > 10),
        "accepted and wrong: {counts:?}"
    );
}

/// A table that is written, and read again a few rows or columns later.
fn with_temporary(rng: &mut Rng) -> String {
    let [up, left] = [(); 2].map(|()| rng.usize(..4).saturating_sub(2));
    let between = if rng.bool() { "} for j in 1..n {" } else { "" };
    format!(
        "local double w[][]; for i in 1..n {{ for j in 1..n {{
           w[i][j] = a[i][j]; {between} if i > 1 && j > 1 {{ b[i][j] = w[i - {up}][j - {left}]; }} }} }}"
    )
}

fn loop_above(tree: &mut Tree, id: StatementId, level: usize) -> &mut Loop {
    match tree {
        Tree::Sequence(trees) => {
            let holds = |tree: &&mut Tree| tree.leaves().iter().any(|leaf| leaf.statement == id);
            loop_above(trees.iter_mut().find(holds).unwrap(), id, level)
        }
        Tree::Loop(outer, _) if level == 0 => outer,
        Tree::Loop(_, body) => loop_above(body, id, level - 1),
        _ => unreachable!("the statement lies deeper"),
    }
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
