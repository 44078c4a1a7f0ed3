//! Puts the accesses that a file changed into the nest.

use std::collections::BTreeMap;

use heddle_scop::{Access, Affine, ArrayId, Scop, Storage, Stride, Subscript, Type};

use super::addresses::strides_of;
use super::field;
use super::listing::{ListedAccess, Listing};
use super::pairing::{Edit, Pairing};
use crate::accesses::subscripts;
use crate::import::Matched;
use crate::names::{type_name, typed_accesses};
use crate::{At, Document, Origins, Problem, Refusal, require};

const OTHER_SHAPE: &str = "it is none of the nest's accesses, but the two tools may just see its \
                           array differently; edit the file that --export-jscop writes";

pub fn apply(
    document: &Document,
    listing: &Listing,
    origins: &Origins,
    pairing: &Pairing,
    matched: &mut Matched,
) -> Result<(), Refusal> {
    let mut editor = Editor::new(document, listing, origins, pairing, matched);
    let mut replacements = BTreeMap::new();
    for edit in &pairing.edits {
        let new = editor.replacement(edit).at(&field(edit.place.0, edit.place.1))?;
        replacements.insert((edit.statement, edit.index), new);
    }
    let Editor { matched, flattened, .. } = editor;
    let scop = matched.scop.clone();
    for id in scop.statement_ids() {
        let accesses = scop[id].accesses().enumerate().map(|(index, old)| {
            let kept = || match flattened.get(&old.array) {
                Some(&unit) => flatten(&scop, old, unit).expect("it was tried"),
                None => old.clone(),
            };
            replacements.remove(&(id, index)).unwrap_or_else(kept)
        });
        matched.scop[id] = scop[id].with_accesses(accesses);
    }
    for (array, unit) in flattened {
        matched.scop[array].strides = vec![Stride::Constant(unit)];
    }
    Ok(())
}

struct Editor<'a, 'isl> {
    document: &'a Document,
    listing: &'a Listing<'a>,
    origins: &'a Origins,
    pairing: &'a Pairing,
    matched: &'a mut Matched<'isl>,
    /// By the file's arrays.
    targets: BTreeMap<usize, ArrayId>,
    /// The arrays that become one-dimensional, each with the bytes of an element.
    flattened: BTreeMap<ArrayId, i64>,
}

impl<'a, 'isl> Editor<'a, 'isl> {
    fn new(
        document: &'a Document,
        listing: &'a Listing,
        origins: &'a Origins,
        pairing: &'a Pairing,
        matched: &'a mut Matched<'isl>,
    ) -> Self {
        let named = matched
            .names
            .arrays
            .keys()
            .filter_map(|&id| Some((listing.namesake(matched, id)?, id)));
        let bound = pairing.arrays.iter().map(|(&id, (theirs, _))| (*theirs, id));
        let targets = named.chain(bound).collect();
        Self { document, listing, origins, pairing, matched, targets, flattened: BTreeMap::new() }
    }

    fn replacement(&mut self, edit: &Edit) -> Result<Access, Problem> {
        let (statement, index) = edit.place;
        let listed = &self.listing.statements[statement].accesses[index];
        let old = typed_accesses(&self.matched.scop[edit.statement]).nth(edit.index);
        let (old, ty) = old.map(|(old, ty)| (old.clone(), ty)).expect("an edit names an access");
        let array = self.target(listed, old.array, ty)?;
        let text = &self.document.statements[statement].accesses[index].relation;
        let relation = self.matched.relation(edit.statement, text)?;
        let new =
            Access { array, subscripts: subscripts(self.matched, edit.statement, &relation)? };
        let scop = &self.matched.scop;
        match scop[array].storage {
            Storage::Temporary(_) => return Ok(new),
            Storage::Flat(_) => {}
            _ => return Err(OTHER_SHAPE.into()),
        }
        let origin = self.origins.of(array).ok_or(OTHER_SHAPE)?;
        let ours = strides_of(&scop[array]);
        let theirs = self.listing.strides(listed, &ours, ty);
        if ours == theirs && origin == 0 {
            let is_seen_alike = !ours.contains(&None)
                || self.pairing.arrays.contains_key(&array)
                || is_cut_alike(&old, &new);
            return is_seen_alike.then_some(new).ok_or(OTHER_SHAPE.into());
        }
        // In one dimension, every address has one spelling, so the checker sees every dependence.
        let unit = ty.bytes();
        let own =
            scop.statements.iter().flat_map(|it| it.accesses()).filter(|it| it.array == array);
        let can_flatten = own.into_iter().all(|access| flatten(scop, access, unit).is_some());
        let position = position(&new, &theirs, unit).filter(|_| can_flatten && origin % unit == 0);
        let position = position.ok_or(OTHER_SHAPE)? - origin / unit;
        self.flattened.insert(array, unit);
        Ok(Access { array, subscripts: vec![Subscript::Affine(position)] })
    }

    /// An array of the file that nothing else explains is new, or else that of the `old` access.
    fn target(
        &mut self,
        listed: &ListedAccess,
        old: ArrayId,
        ty: Type,
    ) -> Result<ArrayId, Problem> {
        let theirs = &self.listing.arrays[listed.array];
        let array = match (self.targets.get(&listed.array), theirs.new) {
            (Some(&known), _) => known,
            (None, Some(place)) => self.matched.add_array(&self.document.arrays[place], ty)?,
            (None, None) => {
                let is_free = !self.targets.values().any(|&taken| taken == old);
                require(is_free, || format!("`{}` is none of the nest's arrays", theirs.name))?;
                old
            }
        };
        self.targets.insert(listed.array, array);
        let ours = self.matched.names.arrays.get(&array).map(|it| it.element);
        for element in ours.into_iter().chain(theirs.element) {
            require(element == ty, || {
                let [access, array] = [ty, element].map(type_name);
                format!("the access is to a {access}, and `{}` holds {array}", theirs.name)
            })?;
        }
        Ok(array)
    }
}

/// Whether Polly would have cut the address of `old` into the same subscripts. It reads
/// `a[i * n + i + j]` as rows of `n + 1`, and `a[2 * i * n + j]` as every other row of `n`.
fn is_cut_alike(old: &Access, new: &Access) -> bool {
    let is_scaled = |position: &Affine| position.terms().any(|term| term.1.abs() != 1);
    old.subscripts.iter().zip(&new.subscripts).all(|pair| match pair {
        (Subscript::Affine(old), Subscript::Affine(new)) => {
            old.terms().count() == 1 && !is_scaled(old) && !is_scaled(new)
        }
        _ => false,
    })
}

fn flatten(scop: &Scop, access: &Access, unit: i64) -> Option<Access> {
    let position = position(access, &strides_of(&scop[access.array]), unit)?;
    Some(Access { array: access.array, subscripts: vec![Subscript::Affine(position)] })
}

/// The affine offset of an access, in `unit`s of bytes.
fn position(access: &Access, strides: &[Option<i64>], unit: i64) -> Option<Affine> {
    /// Keeps the products far from overflow.
    const LONGEST_STRIDE: i64 = 1 << 28;
    access.subscripts.iter().zip(strides).try_fold(Affine::constant(0), |sum, pair| match pair {
        (Subscript::Affine(position), &Some(bytes))
            if bytes % unit == 0 && (0..=LONGEST_STRIDE).contains(&bytes) =>
        {
            Some(sum + position.clone() * (bytes / unit))
        }
        _ => None,
    })
}
