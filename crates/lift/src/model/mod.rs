//! From a walk to a `Scop`.
//!
//! The statements are built twice. The first time shows which accesses the stores depend on; the
//! arrays get their dimensions from those, and the second time has subscripts.

mod arrays;
mod bytes;
mod carried;
mod checks;
mod dimensions;
mod edges;
mod guesses;
mod indices;
mod lanes;
mod phases;
mod planes;
mod results;
mod statements;
mod transfers;
mod triangles;
mod values;

use std::collections::HashMap;

use heddle_llvm::{Block, Function, Value};
use heddle_scop::{Array, ArrayId, Input, InputId, Scop, Storage, Type};
use indexmap::{IndexMap, IndexSet};

pub(crate) use arrays::{Base, Footprint};

use crate::algebra::{Algebra, Poly, Symbol};
use crate::names::fresh;
use crate::rejection::{MOST_ARRAYS, MOST_STORES, limit};
use crate::walk::{Hints, Place, Trace, Walk};
use crate::{Lifted, Obstacle, Operand, Promises, Rejection, Step, Survey, steps};

/// A load, a store, or one side of one element of a transfer.
#[derive(Clone)]
pub(crate) struct Reference {
    pub instruction: Value,
    pub address: Poly,
    pub ty: Type,
    pub place: Place,
    pub writes: bool,
}

/// An instruction, and the number of one of its references.
type ReferenceId = (Value, usize);

/// The element that a reference reaches.
#[derive(Clone)]
struct Element {
    array: ArrayId,
    subscripts: Vec<Poly>,
    ty: Type,
}

/// The model while it grows.
pub(crate) struct Modeler<'a, 'isl> {
    pub survey: &'a Survey,
    pub algebra: &'a mut Algebra<'isl>,
    pub hints: &'a mut Hints,
    pub trace: Trace,
    pub references: IndexMap<ReferenceId, Reference>,
    pub model: Model,
    transfers: HashMap<Value, transfers::Transfer>,
    /// None until the arrays have dimensions.
    elements: Option<HashMap<(ReferenceId, usize), Element>>,
    pub promises: Promises,
    /// The number of copies of the outermost loop's body, and the one that is being built.
    pub period: usize,
    phase: usize,
    loops: IndexSet<Symbol>,
}

/// All of [`Lifted`] but the algebra.
pub(crate) struct Model {
    pub scop: Scop,
    pub parameters: IndexSet<Poly>,
    /// The parameters that bounds and subscripts use, unlike those that are only strides.
    pub indices: IndexSet<Poly>,
    /// The greatest factor of any counter or parameter.
    pub greatest_factor: i128,
    pub inputs: IndexSet<Operand>,
    pub results: Vec<(Value, Operand)>,
    pub stores: Vec<(Poly, Poly, heddle_llvm::Type)>,
    callees: IndexSet<Function>,
    steps: Vec<Step>,
    end: Block,
    locals: IndexSet<Value>,
    is_plain: bool,
    objection: Option<ArrayId>,
}

pub(crate) fn build(
    survey: &Survey,
    algebra: &mut Algebra,
    hints: &mut Hints,
    walk: Walk,
    promises: Promises,
) -> Result<Model, Rejection> {
    let Walk { trace, end } = walk;
    let mut modeler = Modeler {
        survey,
        algebra,
        hints,
        model: Model::new(end, !trace.has_checks),
        trace,
        references: IndexMap::new(),
        transfers: HashMap::new(),
        elements: None,
        promises,
        period: 1,
        phase: 0,
        loops: IndexSet::new(),
    };
    modeler.expand_transfers()?;
    let results = modeler.live_values();
    statements::build(&mut modeler, &results)?;
    let stores = modeler.references.values().filter(|reference| reference.writes);
    limit(stores.count(), "stores", MOST_STORES)?;

    modeler.limit_parameters()?;
    modeler.model = Model::new(end, modeler.model.is_plain && !modeler.hints.has_byte_strides);
    modeler.loops.clear();
    modeler.period = modeler.find_period();
    let footprints = modeler.lay_out()?;
    limit(footprints.len(), "arrays", MOST_ARRAYS)?;
    modeler.build_phases(&results)?;
    modeler.limit_parameters()?;

    if let Some((objection, check)) = modeler.model.objection.zip(modeler.trace.first_data_check)
        && !checks::can_be_tried_first(&modeler.model.scop, objection)
    {
        return Err(check.refusal);
    }
    modeler.model.steps = steps::plan(&mut modeler, &footprints)?;
    modeler.model.stores = modeler.last_stores();
    modeler.state_context();
    Ok(modeler.model)
}

impl Model {
    fn new(end: Block, is_plain: bool) -> Self {
        Self {
            scop: Scop::default(),
            parameters: IndexSet::new(),
            indices: IndexSet::new(),
            greatest_factor: 1,
            inputs: IndexSet::new(),
            results: Vec::new(),
            stores: Vec::new(),
            callees: IndexSet::new(),
            steps: Vec::new(),
            end,
            locals: IndexSet::new(),
            is_plain,
            objection: None,
        }
    }

    pub fn lifted(self, algebra: Algebra, entry: (Block, Block), has_unit_strides: bool) -> Lifted {
        Lifted {
            has_unit_strides,
            scop: self.scop,
            algebra,
            parameters: self.parameters.into_iter().collect(),
            inputs: self.inputs.into_iter().collect(),
            callees: self.callees.into_iter().collect(),
            steps: self.steps,
            entry,
            end: self.end,
            results: self.results,
            stores: self.stores,
            locals: self.locals.into_iter().collect(),
            is_plain: self.is_plain,
            objection: self.objection,
        }
    }

    /// A name that no parameter, input or array has.
    fn fresh_name(&self, wanted: &str) -> String {
        let Scop { parameters, inputs, arrays, .. } = &self.scop;
        let taken = parameters.iter().map(|parameter| &parameter.name);
        let taken = taken.chain(inputs.iter().map(|input| &input.name));
        fresh(wanted, taken.chain(arrays.iter().map(|array| &array.name)))
    }

    fn input(&mut self, operand: Operand, ty: Type, name: impl FnOnce() -> String) -> InputId {
        let (index, is_new) = self.inputs.insert_full(operand);
        if is_new {
            let name = self.fresh_name(&name());
            self.scop.inputs.push(Input { name, ty });
        }
        InputId(index)
    }

    fn scalar(&mut self, name: &str, storage: Storage) -> ArrayId {
        let name = self.fresh_name(name);
        self.scop.arrays.push(Array { name, storage, strides: Vec::new() });
        ArrayId(self.scop.arrays.len() - 1)
    }
}

/// The model's type for `ty`, which `culprit` works on.
fn model_type(ty: heddle_llvm::Type, culprit: Value) -> Result<Type, Rejection> {
    use heddle_llvm::TypeKind::{Double, Float, Int, Pointer};
    match ty.kind() {
        Float => Ok(Type::Float),
        Double => Ok(Type::Double),
        Pointer if ty.address_space() == Some(0) => Ok(Type::Pointer),
        Int if [1, 8, 16, 32, 64].contains(&ty.bits()) => Ok(Type::Integer(ty.bits())),
        _ => Err(Obstacle::UnsupportedOperation.at(culprit)),
    }
}
