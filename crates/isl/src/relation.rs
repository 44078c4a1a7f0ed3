//! Sets and relations written in isl's own syntax.

use std::ffi::{CStr, CString, c_char, c_int, c_uint};

use crate::basic_set::take_extreme;
use crate::ffi::{self, DIM_DIV, DIM_PARAMETER, Object};
use crate::{Context, Error, Extreme};

const DIM_INPUT: c_int = 2;
const DIM_OUTPUT: c_int = 3;

type PieceVisitor = unsafe extern "C" fn(Object, Object, Object) -> c_int;

unsafe extern "C" {
    fn isl_set_read_from_str(ctx: Object, text: *const c_char) -> Object;
    fn isl_set_from_params(set: Object) -> Object;
    fn isl_set_is_params(set: Object) -> c_int;
    fn isl_set_free(set: Object) -> Object;
    fn isl_set_is_subset(set: Object, other: Object) -> c_int;
    fn isl_map_read_from_str(ctx: Object, text: *const c_char) -> Object;
    fn isl_map_from_domain(set: Object) -> Object;
    fn isl_map_from_multi_aff(function: Object) -> Object;
    fn isl_map_copy(map: Object) -> Object;
    fn isl_map_free(map: Object) -> Object;
    fn isl_map_dim(map: Object, kind: c_int) -> c_int;
    fn isl_map_get_dim_name(map: Object, kind: c_int, position: c_uint) -> *const c_char;
    fn isl_map_get_tuple_name(map: Object, kind: c_int) -> *const c_char;
    fn isl_map_flatten(map: Object) -> Object;
    fn isl_map_reset_tuple_id(map: Object, kind: c_int) -> Object;
    fn isl_map_domain(map: Object) -> Object;
    fn isl_map_intersect_domain(map: Object, set: Object) -> Object;
    fn isl_map_is_equal(map: Object, other: Object) -> c_int;
    fn isl_map_is_single_valued(map: Object) -> c_int;
    fn isl_pw_multi_aff_from_map(map: Object) -> Object;
    fn isl_pw_multi_aff_foreach_piece(pieces: Object, visit: PieceVisitor, user: Object) -> c_int;
    fn isl_pw_multi_aff_free(pieces: Object) -> Object;
    fn isl_multi_aff_copy(function: Object) -> Object;
    fn isl_multi_aff_free(function: Object) -> Object;
    fn isl_multi_aff_get_at(function: Object, position: c_int) -> Object;
    fn isl_aff_dim(function: Object, kind: c_int) -> c_int;
    fn isl_aff_get_div(function: Object, position: c_int) -> Object;
    fn isl_aff_get_denominator_val(function: Object) -> Object;
    fn isl_aff_get_constant_val(function: Object) -> Object;
    fn isl_aff_get_coefficient_val(function: Object, kind: c_int, position: c_int) -> Object;
    fn isl_val_mul_ui(value: Object, factor: std::ffi::c_ulong) -> Object;
}

/// Pairs of integer tuples, with named parameters. A set is a relation with no outputs.
pub struct Relation<'ctx> {
    /// Its tuples are flat and have no names, so that only their lengths need to match.
    map: Owned<'ctx>,
    target: Option<String>,
}

/// `floor(numerator / denominator)`, where the numerator may hold other floors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Floor {
    /// The numerator's constant term.
    pub constant: i64,
    /// The factor of each of the relation's parameters.
    pub parameters: Vec<i64>,
    /// The factor of each input.
    pub inputs: Vec<i64>,
    /// Inner floors, with factors that are not zero.
    pub floors: Vec<(i64, Floor)>,
    /// Positive.
    pub denominator: i64,
}

/// An isl object that is not null, and the function that frees it.
struct Owned<'ctx> {
    context: &'ctx Context,
    raw: Object,
    free: unsafe extern "C" fn(Object) -> Object,
}

impl<'ctx> Relation<'ctx> {
    /// Reads, for example, `[n] -> { S[i, j] -> [j, i] }`.
    pub fn parse(context: &'ctx Context, text: &str) -> Result<Self, Error> {
        let text = CString::new(text).map_err(|_| Error::Failed)?;
        // SAFETY: the text ends in a zero, and the map is handed over.
        unsafe { Self::adopt(context, isl_map_read_from_str(context.raw, text.as_ptr())) }
    }

    /// Reads, for example, `[n] -> { S[i] : 0 <= i < n }` or `[n] -> { : n > 0 }`.
    pub fn parse_set(context: &'ctx Context, text: &str) -> Result<Self, Error> {
        let text = CString::new(text).map_err(|_| Error::Failed)?;
        // SAFETY: the text ends in a zero, and each call consumes the result of the last.
        unsafe {
            let mut set = context.object(isl_set_read_from_str(context.raw, text.as_ptr()))?;
            if isl_set_is_params(set) > 0 {
                set = isl_set_from_params(set);
            }
            Self::adopt(context, isl_map_from_domain(set))
        }
    }

    /// The names of its parameters.
    pub fn parameters(&self) -> Vec<String> {
        // SAFETY: the map is live, and each position is within it.
        let name =
            |at| unsafe { text(isl_map_get_dim_name(self.map.raw, DIM_PARAMETER, at as c_uint)) };
        (0..self.dimensions(DIM_PARAMETER)).map(|at| name(at).unwrap_or_default()).collect()
    }

    /// The length of the first tuple.
    pub fn inputs(&self) -> usize {
        self.dimensions(DIM_INPUT)
    }

    /// The length of the second tuple.
    pub fn outputs(&self) -> usize {
        self.dimensions(DIM_OUTPUT)
    }

    /// The name of the second tuple.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// Whether it relates every point of the set `domain` to something.
    pub fn covers(&self, domain: &Relation) -> Result<bool, Error> {
        let (ours, theirs) = (self.domain()?, domain.domain()?);
        // SAFETY: both sets are live and only borrowed.
        self.map.context.truth(unsafe { isl_set_is_subset(theirs.raw, ours.raw) })
    }

    /// Whether it relates each point of the set `domain` to the same as `other` does.
    pub fn agrees_with(&self, other: &Relation, domain: &Relation) -> Result<bool, Error> {
        let (ours, theirs) = (self.restricted(domain)?, other.restricted(domain)?);
        // SAFETY: both maps are live and only borrowed.
        self.map.context.truth(unsafe { isl_map_is_equal(ours.raw, theirs.raw) })
    }

    /// Its part on the set `domain`.
    pub fn within(&self, domain: &Relation) -> Result<Self, Error> {
        Ok(Self { map: self.restricted(domain)?, target: self.target.clone() })
    }

    /// One expression an output, if a single such list gives the relation on all of `domain`.
    pub fn as_function(&self, domain: &Relation) -> Result<Option<Vec<Floor>>, Error> {
        let context = self.map.context;
        // SAFETY: the map is live and only borrowed.
        if !context.truth(unsafe { isl_map_is_single_valued(self.map.raw) })? {
            return Ok(None);
        }
        for piece in self.pieces()? {
            // SAFETY: `piece` is live, its copy is handed over, and each position is within it.
            unsafe {
                let graph = isl_map_from_multi_aff(isl_multi_aff_copy(piece.raw));
                if self.agrees_with(&Self::adopt(context, graph)?, domain)? {
                    let output = |at| floor(context, isl_multi_aff_get_at(piece.raw, at as c_int));
                    return (0..self.outputs()).map(output).collect::<Result<_, _>>().map(Some);
                }
            }
        }
        Ok(None)
    }

    /// # Safety
    /// `map` is null or an owned `isl_map`.
    unsafe fn adopt(context: &'ctx Context, map: Object) -> Result<Self, Error> {
        let map = context.object(map)?;
        // SAFETY: the name is copied before the map is consumed.
        unsafe {
            let target = text(isl_map_get_tuple_name(map, DIM_OUTPUT));
            let bare = isl_map_reset_tuple_id(isl_map_flatten(map), DIM_INPUT);
            let map = Owned::new(context, isl_map_reset_tuple_id(bare, DIM_OUTPUT), isl_map_free)?;
            Ok(Self { map, target })
        }
    }

    fn dimensions(&self, kind: c_int) -> usize {
        // SAFETY: the map is live, so the count is not negative.
        unsafe { isl_map_dim(self.map.raw, kind) as usize }
    }

    fn domain(&self) -> Result<Owned<'ctx>, Error> {
        // SAFETY: the call consumes a copy and gives an owned set.
        unsafe {
            Owned::new(self.map.context, isl_map_domain(isl_map_copy(self.map.raw)), isl_set_free)
        }
    }

    fn restricted(&self, domain: &Relation) -> Result<Owned<'ctx>, Error> {
        // SAFETY: the calls consume copies and give an owned map.
        unsafe {
            let set = isl_map_domain(isl_map_copy(domain.map.raw));
            let map = isl_map_intersect_domain(isl_map_copy(self.map.raw), set);
            Owned::new(self.map.context, map, isl_map_free)
        }
    }

    /// The `isl_multi_aff` of each piece of a single-valued relation.
    fn pieces(&self) -> Result<Vec<Owned<'ctx>>, Error> {
        unsafe extern "C" fn collect(set: Object, function: Object, found: Object) -> c_int {
            // SAFETY: isl hands over both objects, and `found` is the vector below.
            unsafe {
                isl_set_free(set);
                (*found.cast::<Vec<Object>>()).push(function);
            }
            0
        }
        let (context, mut found) = (self.map.context, Vec::<Object>::new());
        // SAFETY: a copy is consumed, and `found` outlives the walk and owns what it collects.
        unsafe {
            let pieces = isl_pw_multi_aff_from_map(isl_map_copy(self.map.raw));
            let pieces = Owned::new(context, pieces, isl_pw_multi_aff_free)?;
            let status =
                isl_pw_multi_aff_foreach_piece(pieces.raw, collect, (&raw mut found).cast());
            let owned: Vec<_> =
                found.into_iter().map(|raw| Owned::new(context, raw, isl_multi_aff_free)).collect();
            context.truth(status)?;
            owned.into_iter().collect()
        }
    }
}

/// # Safety
/// `function` is null or an owned `isl_aff`.
unsafe fn floor(context: &Context, function: Object) -> Result<Floor, Error> {
    // SAFETY: the function is live until `owned` drops, positions are within it, and
    // `take_extreme` frees each value.
    unsafe {
        let owned = Owned::new(context, function, ffi::isl_aff_free)?;
        let integer = |value| match take_extreme(context, value)? {
            Extreme::Value(value) => Ok(value),
            _ => Err(Error::Failed),
        };
        let denominator = integer(isl_aff_get_denominator_val(owned.raw))?;
        let scaled = |value| integer(isl_val_mul_ui(value, denominator as std::ffi::c_ulong));
        let factors = |kind| -> Result<Vec<i64>, Error> {
            let factor = |at| scaled(isl_aff_get_coefficient_val(owned.raw, kind, at));
            (0..isl_aff_dim(owned.raw, kind)).map(factor).collect()
        };
        let mut floors = Vec::new();
        for (at, factor) in (0..).zip(factors(DIM_DIV)?).filter(|&(_, factor)| factor != 0) {
            floors.push((factor, floor(context, isl_aff_get_div(owned.raw, at))?));
        }
        let constant = scaled(isl_aff_get_constant_val(owned.raw))?;
        let (parameters, inputs) = (factors(DIM_PARAMETER)?, factors(DIM_INPUT)?);
        Ok(Floor { constant, parameters, inputs, floors, denominator })
    }
}

/// # Safety
/// `name` is null or ends in a zero.
unsafe fn text(name: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
}

impl<'ctx> Owned<'ctx> {
    /// # Safety
    /// `raw` is null, or owned and of the kind that `free` takes.
    unsafe fn new(
        context: &'ctx Context,
        raw: Object,
        free: unsafe extern "C" fn(Object) -> Object,
    ) -> Result<Self, Error> {
        Ok(Self { context, raw: context.object(raw)?, free })
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // SAFETY: the object is owned, and `free` fits it.
        unsafe { (self.free)(self.raw) };
    }
}
