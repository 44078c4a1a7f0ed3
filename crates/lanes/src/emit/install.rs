//! Puts the call of the lanes before the user's loop, which then resumes where they stopped.

use heddle_check::lanes::LegalLanes;
use heddle_dispatch::Wider;
use heddle_guard::counters;
use heddle_llvm::{
    Analyses, Block, Builder, DebugLocation, Function, IntPredicate, Loop, Opcode, Place,
    Temporary, Value,
};
use heddle_runtime::{GATE_WEIGHTS, Race};

use super::prologue::Prologue;
use super::{Progress, allocates, field, generate, record_type, tracks_errno};
use crate::analysis::Body;
use crate::calls::is_lifetime_mark;
use crate::plan::{Plan, Steps};

/// No pass that combines instructions runs: it might take the NaNs out of the inactive lanes.
const CLEAN_UP: &str = "sroa,instsimplify,early-cse<memssa>,simplifycfg,\
                        loop-mssa(loop-rotate,licm<no-allowspeculation>),early-cse<memssa>,dse,adce,simplifycfg";

/// A plan, and the target that it needs.
pub struct Version<'a> {
    /// For the machine of that target.
    pub plan: Plan,
    /// None for the given target.
    pub wider: Option<&'a Wider>,
}

/// Where the loop is.
pub struct Site<'a> {
    /// The user's loop.
    pub of: Loop,
    /// A place in it.
    pub location: Option<DebugLocation>,
    /// The place under which its runs are counted, if they are.
    pub counted_as: Option<&'a str>,
    /// Whether the lanes must prove faster than the original when both are timed.
    pub races: bool,
}

/// Whether the lanes may run the last iteration too: they leave no scratch array, and what is
/// used after the loop is what they carry.
fn may_finish(body: &Body, of: Loop) -> bool {
    let Some(exit) = latch_exit(of).filter(|_| body.exits.latch.is_some() && !body.has_scratch())
    else {
        return false;
    };
    let (latch, dominators) = (of.latch(), body.iteration.analyses.dominators(exit.function()));
    let is_dedicated =
        |it: &Block| *it != exit && it.predecessors().into_iter().all(|from| of.contains(from));
    let others: Vec<Block> = of.exit_blocks().into_iter().filter(is_dedicated).collect();
    let is_after = |block: Block| {
        !of.contains(block) && !others.iter().any(|&it| dominators.dominates(it, block))
    };
    let is_used_after = |value: Value| {
        value.each_user().any(|user| match user.opcode() {
            Some(Opcode::Phi) => user.incoming().into_iter().any(|(it, from)| {
                it == value
                    && (is_after(from) || (Some(from) == latch && user.block() == Some(exit)))
            }),
            _ => user.block().is_some_and(is_after),
        })
    };
    let carried = next_values(body, of);
    of.blocks()
        .into_iter()
        .flat_map(Block::instructions)
        .all(|it| carried.contains(&it) || !is_used_after(it))
}

fn latch_exit(of: Loop) -> Option<Block> {
    of.latch()?.successors().into_iter().find(|&it| !of.contains(it))
}

/// The edge on which the loop ends if nothing unusual happens.
fn usual_exit(of: Loop) -> Option<(Vec<Block>, Block)> {
    let from = if latch_exit(of).is_some() { of.latch()? } else { of.header() };
    let exit = from.successors().into_iter().find(|&it| !of.contains(it))?;
    exit.can_split_edge_from(from).then(|| (vec![from], exit))
}

fn next_values(body: &Body, of: Loop) -> Vec<Value> {
    let next = |phi: Value| {
        phi.incoming().into_iter().find(|it| of.contains(it.1)).expect("it is a loop").0
    };
    body.iteration.carried.iter().map(|it| next(it.phi)).collect()
}

/// `versions` go from the widest to the narrowest. Nothing that existed changes until all their
/// functions have passed LLVM's verifier.
pub fn install(body: &Body, steps: &Steps, _: LegalLanes, versions: &[Version], site: &Site) {
    let finishes = may_finish(body, site.of);
    let functions: Vec<Temporary> =
        versions.iter().map(|it| function_of(body, steps, it, site, finishes)).collect();
    let functions: Vec<Function> = functions.into_iter().map(Temporary::keep).collect();
    let (header, caller) = (site.of.header(), site.of.header().function());
    let (exit, next_values) = (latch_exit(site.of), next_values(body, site.of));
    let latch = site.of.latch().expect("it has one latch");
    let mut timed_exit = usual_exit(site.of).filter(|_| site.races);
    // The lanes have no marks of where a shared local variable lives, so it must live throughout.
    let locals = body
        .iteration
        .inputs
        .iter()
        .filter(|it| it.ty().is_pointer())
        .map(|it| it.underlying_object());
    for local in locals.filter(|it| it.opcode() == Some(Opcode::Alloca)).collect::<Vec<_>>() {
        let marks: Vec<Value> = local.each_user().filter(|&it| is_lifetime_mark(it)).collect();
        if marks.iter().any(|&mark| !site.of.is_invariant(mark)) {
            marks.into_iter().for_each(Value::erase);
        }
    }

    let test = header.merge_edges_from(&[body.iteration.from], ".lanes");
    let resume = test.terminator().expect("a block ends").cut_block();
    test.terminator().expect("a block ends").erase();
    let [declined, ran] = ["", ""].map(|name| caller.append_block(name));
    let record = Builder::before(caller.entry().instructions().next().expect("a block ends"))
        .alloca(record_type(body));
    let prologue = Prologue::new(body, Builder::at_end(test), &body.iteration.inputs);
    let builder = &prologue.builder;
    builder.set_location(site.location);
    let progress = Builder::at_end(ran).phi(caller.context().int_type(8));
    let is = |it: Progress, progress: Value| {
        builder.icmp(IntPredicate::Eq, progress, progress.ty().const_int(it as i64))
    };
    let decline = |why: &str| {
        let block = caller.append_block("");
        let builder = Builder::at_end(block);
        builder.set_location(site.location);
        site.counted_as.iter().for_each(|place| counters::original(&builder, place, why));
        builder.br(declined);
        block
    };
    let speedup = versions[0].plan.speedup();
    let race = timed_exit.as_ref().and_then(|_| Race::new(caller, speedup));
    if site.counted_as.is_some() {
        prologue.require(counters::allows_fast_paths(builder));
        prologue.branch(decline(""));
    }
    let least = versions.iter().map(|it| it.plan.least_trips).max().expect("there is a version");
    let too_short = decline(&crate::describe::least_trips(least));
    prologue.require_room_for(least);
    prologue.branch(too_short).with_weights(GATE_WEIGHTS);
    let iterations = prologue.count(finishes).iterations;
    prologue.require_that(IntPredicate::Sge, iterations, prologue.number(least));
    prologue.branch(too_short);
    if let Some(race) = &race {
        prologue.require(race.start(builder, iterations));
        prologue.branch(decline(""));
    }
    for (version, function) in versions.iter().zip(functions) {
        let otherwise = caller.append_block("");
        version.wider.iter().for_each(|wider| prologue.require(wider.level.is_supported(builder)));
        prologue.branch(otherwise);
        let result = builder.call(function, &[&body.iteration.inputs[..], &[record]].concat());
        function.preserve_registers();
        prologue.require(builder.not(is(Progress::None, result)));
        prologue.branch(decline(crate::describe::INDEPENDENT));
        site.counted_as.iter().for_each(|place| {
            counters::fast(builder, place, version.wider.map_or("", |it| it.level.name()))
        });
        progress.add_incoming(result, builder.block());
        builder.br(ran);
        builder.move_to_end(otherwise);
    }
    builder.br(decline("the processor has wide vectors"));
    Builder::at_end(declined).br(resume);

    builder.move_to_end(ran);
    let carried = body.iteration.carried.iter().enumerate();
    let results: Vec<Value> = carried
        .map(|(index, it)| builder.load(it.phi.ty(), field(builder, body, record, index), 1))
        .collect();
    for (carried, &result) in body.iteration.carried.iter().zip(&results) {
        let index = carried
            .phi
            .incoming()
            .iter()
            .position(|it| it.1 == resume)
            .expect("it enters the loop");
        let start = Builder::before(resume.terminator().expect("a block ends")).phi(result.ty());
        start.add_incoming(carried.phi.operand(index), declined);
        start.add_incoming(result, ran);
        carried.phi.set_operand(index, start);
    }
    match exit.filter(|_| finishes) {
        Some(exit) => {
            let finished = caller.append_block("");
            builder.cond_br(is(Progress::All, progress), finished, resume);
            Builder::at_end(finished).br(exit);
            deliver(&next_values, &results, site.of, [latch, finished], exit);
            timed_exit.iter_mut().for_each(|(from, _)| from.push(finished));
        }
        None => _ = builder.br(resume),
    }
    if site.counted_as.is_some()
        || race.is_some()
        || tracks_errno(body)
        || versions.iter().any(|it| allocates(body, &it.plan))
    {
        heddle_guard::allow_side_effects(caller);
    }
    if let Some((race, (from, exit))) = race.zip(timed_exit) {
        race.finish(&from, exit, builder);
    }
}

/// Gives the code after the loop the lanes' `results` in place of the loop's last `values`.
fn deliver(
    values: &[Value],
    results: &[Value],
    of: Loop,
    [latch, finished]: [Block; 2],
    exit: Block,
) {
    let pairs = || values.iter().zip(results).filter(|(value, _)| !of.is_invariant(**value));
    for phi in exit.phis() {
        let value = phi.incoming().into_iter().find(|it| it.1 == latch).expect("the latch exits").0;
        phi.add_incoming(pairs().find(|it| *it.0 == value).map_or(value, |it| *it.1), finished);
    }
    pairs().for_each(|(value, &result)| value.add_definition(result, finished));
}

fn function_of(
    body: &Body,
    steps: &Steps,
    version: &Version,
    site: &Site,
    finishes: bool,
) -> Temporary {
    let (caller, analyses): (Function, Analyses) =
        (site.of.header().function(), body.iteration.analyses);
    let context = caller.context();
    let parameters: Vec<_> =
        body.iteration.inputs.iter().map(|it| it.ty()).chain([context.pointer_type()]).collect();
    let ty = context.int_type(8).function(&parameters);
    let function = heddle_runtime::add_function(
        caller,
        "lanes",
        ty,
        version.plan.machine.vector_bytes,
        site.location,
    );
    let temporary = Temporary::new(function, analyses);
    let builder = Builder::at_end(function.append_block(""));
    builder.set_location(function.line(site.location.map_or(0, DebugLocation::line)));
    generate(function, builder, body, steps, &version.plan, finishes);
    if let Err(complaint) = function.verify() {
        panic!("generated code does not verify: {complaint}");
    }
    version.wider.iter().for_each(|wider| wider.retarget(function));
    analyses.run_passes(function, CLEAN_UP).expect("the pipeline is valid");
    function.add_attribute(Place::Function, context.string_attribute(heddle_emit::FINISHED, ""));
    temporary
}
