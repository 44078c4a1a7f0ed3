//! Lowered programs against the model: the same bits, no other memory and no new exception.

mod interpreter;
mod kernels;
mod memory;
mod random;
#[path = "../../../check/tests/plans/random_nests.rs"]
mod random_nests;

use heddle_check::LegalPlan;
use heddle_isl::Context;
use heddle_lower::{Program, Target, Unsupported, lower};
use heddle_machine::{Family, InstructionSet, Machine};
use heddle_scop::{InputId, Scop, Type};

use interpreter::World;
use memory::Memory;

const DECLARATIONS: &str = "
    double a[][], b[][], c[][], x[], y[], z[], p[][3], q[][3], flat[]; i64 bin[]; i32 whole[][];
    float f[][], g[][]; rows double r[][]; alternating double u[][][];
    const double alpha; local double s, t;";

fn parse(body: &str) -> Scop {
    Scop::parse(&format!("{DECLARATIONS}{body}")).unwrap_or_else(|error| panic!("{error}\n{body}"))
}

/// With fast masks, slow masks and none.
fn machines() -> [Machine; 4] {
    [
        Machine::new(Family::Zen5, InstructionSet::Avx512),
        Machine::new(Family::SkylakeClient, InstructionSet::Avx2),
        Machine::new(Family::AnyX86, InstructionSet::Sse2),
        Machine::new(Family::NeoverseV, InstructionSet::Neon),
    ]
}

fn lowered(legal: &LegalPlan<'_>, machine: &Machine) -> Result<Program, Unsupported> {
    lower(&Context::new(), legal, Target { machine, may_read_gaps: true, most_threads: 8 })
}

/// Runs `program` and the model at these sizes, and compares them.
fn compare(legal: &LegalPlan<'_>, program: &Program, sizes: &[(&str, i64)]) {
    let scop = legal.scop();
    // The output of a failed test shows this.
    println!("{sizes:?}\n{}{}", scop.body_text(), legal.plan().pseudo_code(scop));
    let parameters = memory::parameters(scop, sizes);
    let (expected, model) =
        (scop.run(&parameters, 1), &heddle_scop::Machine::new(scop, &parameters, 1));
    let inputs = scop.inputs.iter().enumerate().map(|(place, input)| match input.ty {
        Type::Pointer => memory::base(place),
        ty => model.input(InputId(place), ty),
    });
    let arguments: Vec<u64> = parameters.iter().map(|&it| it as u64).chain(inputs).collect();
    let memory = Memory::new(scop, &parameters, model, &expected).into();
    let world = World { program, model, memory, calls: Default::default(), exception: None.into() };
    world.call(&program.entry, &arguments);

    let (memory, mut is_finite) = (world.memory.into_inner().unwrap(), true);
    for (element, &bits) in &expected.written {
        let ty = memory::type_of(scop, element);
        assert_eq!(
            memory.load(memory::locate(scop, &parameters, element).0, ty),
            bits,
            "{element:?}"
        );
        is_finite &= !ty.is_floating() || ty.real(bits).is_finite();
    }
    assert_eq!(world.calls.into_inner().unwrap(), expected.calls);
    // An exception in the model leaves an infinity or a NaN.
    assert_eq!(world.exception.into_inner().unwrap().filter(|_| is_finite), None);
}
