//! Loads and stores, with what LLVM may know of them: alignment, aliasing and parallel loops.

use std::collections::BTreeMap;

use heddle_llvm::{Builder, Context, Function, Metadata, Type, Value};
use heddle_lower::Region;
use heddle_scop::ArrayId;

/// What holds for all functions of one program.
pub(crate) struct Marks {
    context: Context,
    /// The guard has shown that a written array overlaps nothing else, so each gets a scope.
    scopes: BTreeMap<ArrayId, Metadata>,
    /// Whether the user's elements lie at multiples of their size. Under `-mstrict-align` any
    /// others move byte by byte.
    is_aligned: bool,
}

/// One access.
pub(crate) struct Access<'a> {
    pub builder: &'a Builder,
    pub marks: &'a Marks,
    pub region: Region,
    /// Those of the parallel loops around it.
    pub groups: &'a [Metadata],
}

impl Marks {
    pub fn new(caller: Function, written: &[ArrayId]) -> Self {
        let context = caller.context();
        let domain = context.self_referential_node(&[]);
        let scopes = written.iter().map(|&id| (id, context.self_referential_node(&[domain])));
        let features = caller.string_attribute("target-features").unwrap_or_default();
        let is_aligned =
            features.contains("+strict-align") && caller.instructions().all(is_aligned);
        Self { context, scopes: scopes.collect(), is_aligned }
    }
}

/// The model does not say how the user's arrays are aligned, but the original's accesses do.
fn is_aligned(instruction: Value) -> bool {
    const WIDEST_ELEMENT_BYTES: u64 = 8;
    if let Some(ty) = instruction.address().and(instruction.accessed_type()) {
        return instruction.alignment() >= element_bytes(ty);
    }
    let is_transfer = instruction.intrinsic_name().is_some_and(|name| name.starts_with("llvm.mem"));
    let is_wide = |(place, argument): (usize, Value)| {
        let alignment = instruction.call_attribute(heddle_llvm::Place::Parameter(place), "align");
        !argument.ty().is_pointer()
            || alignment.and_then(|it| it.number()) >= Some(WIDEST_ELEMENT_BYTES)
    };
    !is_transfer || instruction.arguments().into_iter().enumerate().all(is_wide)
}

fn element_bytes(ty: Type) -> u32 {
    let scalar = ty.element().unwrap_or(ty);
    if scalar.is_pointer() { 8 } else { scalar.bits().div_ceil(8).min(8) }
}

impl Access<'_> {
    pub fn load(&self, ty: Type, address: Value, mask: Option<Value>) -> Value {
        self.mark(match mask {
            None => self.builder.load(ty, address, self.alignment(ty)),
            Some(mask) => self.builder.masked_load(address, mask, ty.null()),
        })
    }

    pub fn store(&self, value: Value, address: Value, mask: Option<Value>) {
        self.mark(match mask {
            None => self.builder.store(value, address, self.alignment(value.ty())),
            Some(mask) => self.builder.masked_store(value, address, mask),
        });
    }

    pub fn prefetch(&self, address: Value) {
        let [read, keep, data] = [0, 3, 1].map(|n| self.marks.context.int_type(32).const_int(n));
        self.mark(self.builder.intrinsic(
            "llvm.prefetch",
            &[address.ty()],
            &[address, read, keep, data],
        ));
    }

    fn alignment(&self, ty: Type) -> u32 {
        let is_users = matches!(self.region, Region::Array(_) | Region::RowTable);
        if is_users && !self.marks.is_aligned { 1 } else { element_bytes(ty) }
    }

    fn mark(&self, access: Value) -> Value {
        let Marks { context, scopes, .. } = self.marks;
        let array = match self.region {
            Region::Array(array) | Region::Buffer(array) => Some(array),
            Region::RowTable => None,
            Region::Private => return access,
        };
        let own = array.and_then(|array| scopes.get(&array));
        access.set_metadata("alias.scope", own.map(|&own| context.node(&[own])));
        let others: Vec<Metadata> = scopes.values().copied().filter(|it| Some(it) != own).collect();
        access.set_metadata("noalias", Some(context.node(&others)));
        let groups = match *self.groups {
            [] => None,
            [only] => Some(only),
            _ => Some(context.node(self.groups)),
        };
        access.set_metadata("llvm.access.group", groups);
        access
    }
}
