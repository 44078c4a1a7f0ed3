//! Replaces the accesses of a statement by those of a file.

use heddle_isl::Relation;
use heddle_scop::{Access, Statement, StatementId, Storage, Subscript, Type};

use crate::document::{AccessEntry, parse_relation};
use crate::import::{Expression, Matched};
use crate::names::{type_name, typed_accesses};
use crate::{At, Problem, Refusal, require};

pub(crate) fn apply(
    matched: &Matched,
    id: StatementId,
    entries: &[AccessEntry],
    field: &str,
) -> Result<Statement, Refusal> {
    let statement = &matched.scop[id];
    let (ours, theirs) = (statement.accesses().count(), entries.len());
    let miscount = || format!("the file has {theirs} accesses, and the statement has {ours}");
    require(ours == theirs, miscount).at(&format!("{field}.accesses"))?;
    let reads = statement.reads().count();
    let mut accesses = Vec::new();
    for (index, ((old, ty), entry)) in typed_accesses(statement).zip(entries).enumerate() {
        let field = format!("{field}.accesses[{index}]");
        let kind = if index < reads { "read" } else { "write" };
        let misplaced = || format!("it is {:?}, but this access is a {kind}", entry.kind);
        require(entry.kind.is_empty() || entry.kind == kind, misplaced)
            .at(&format!("{field}.kind"))?;
        let access = matched
            .relation(id, &entry.relation)
            .and_then(|new| replacement(matched, id, old, ty, &new));
        accesses.push(access.at(&format!("{field}.relation"))?);
    }
    Ok(statement.with_accesses(accesses))
}

fn replacement(
    matched: &Matched,
    id: StatementId,
    old: &Access,
    ty: Type,
    new: &Relation,
) -> Result<Access, Problem> {
    let Matched { isl, scop, names } = matched;
    let target = new.target().ok_or("it names no array")?;
    let found = names.arrays.iter().find(|(_, array)| array.name == target);
    let (&array, declared) = found.ok_or(format!("`{target}` is not in `arrays`"))?;
    let (rank, given) = (declared.rank, new.outputs());
    require(rank == given, || format!("it has {given} subscripts, and `{target}` has {rank}"))?;
    if array == old.array {
        let exported = parse_relation(isl, &names.access(scop, id, old))?;
        if new.agrees_with(&exported, &matched.domain(id)?).map_err(|error| error.to_string())? {
            return Ok(old.clone());
        }
    }
    let [ours, theirs] = [ty, declared.element].map(type_name);
    require(ours == theirs, || {
        format!("the access is to a {ours}, and `{target}` holds {theirs}")
    })?;
    let is_effect = [old.array, array].iter().any(|&array| scop[array].storage == Storage::Effect);
    require(!is_effect, || "the accesses that keep calls in order cannot change".into())?;
    let subscripts = subscripts(matched, id, new)?;
    if matches!(scop[array].storage, Storage::Alternating(_)) {
        let is_binary = match &subscripts[0] {
            Subscript::Affine(position) => matches!(position.as_constant(), Some(0 | 1)),
            other => matches!(other, Subscript::Modulo(_, 2)),
        };
        require(is_binary, || {
            format!("the first subscript of `{target}` must be 0, 1 or a remainder by 2")
        })?;
    }
    Ok(Access { array, subscripts })
}

pub(crate) fn subscripts(
    matched: &Matched,
    id: StatementId,
    relation: &Relation,
) -> Result<Vec<Subscript>, Problem> {
    matched.function(id, relation)?.into_iter().map(subscript).collect()
}

fn subscript(Expression { affine, quotients }: Expression) -> Result<Subscript, Problem> {
    let unsupported =
        || "a subscript must be affine, or the remainder of an affine function".to_string();
    let [quotient] = quotients.as_slice() else {
        return if quotients.is_empty() {
            Ok(Subscript::Affine(affine))
        } else {
            Err(unsupported())
        };
    };
    // `x mod m` is `x - m * floor(x / m)`.
    let modulus = quotient.denominator;
    let is_remainder = quotient.in_terms_of(&affine, modulus).is_some_and(|(sign, rest)| {
        quotient.factor * sign == -modulus && rest.as_constant() == Some(0)
    });
    if is_remainder { Ok(Subscript::Modulo(affine, modulus)) } else { Err(unsupported()) }
}
