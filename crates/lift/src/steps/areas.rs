//! The tests on memory: written arrays overlap neither themselves nor anything else.

use heddle_llvm::{Opcode, Value};
use heddle_scop::Errno;

use super::{Area, Planner, Rows, Step};
use crate::algebra::{Definition, Extent, Poly, width};
use crate::model::{Base, Footprint, Modeler};
use crate::walk::NeedKind;
use crate::{Obstacle, Rejection};

/// Memory that the nest touches.
pub(super) struct Use {
    /// None if data selects the elements.
    pub area: Option<Area>,
    pub is_written: bool,
    /// The pointer that all of it is reached from, if that is fixed.
    pub base: Option<crate::Symbol>,
    pub instructions: Vec<Value>,
    /// Whether it holds sizes or pointers, for which no promise of the user counts.
    pub steers: bool,
}

impl Planner<'_, '_, '_> {
    pub(super) fn test_memory(&mut self, footprints: &[Footprint]) -> Result<(), Rejection> {
        self.refuse_written_sizes(footprints)?;
        self.find_readable_entries()?;
        let mut uses = self.steering_uses()?;
        uses.extend(self.cell_uses());
        for footprint in footprints {
            self.separate(footprint);
            uses.extend(self.array_uses(footprint)?);
        }
        self.keep_from_errno(&uses);
        let mut pairs = Vec::new();
        for (second, b) in uses.iter().enumerate() {
            for (first, a) in
                uses[..second].iter().enumerate().filter(|(_, a)| a.is_written || b.is_written)
            {
                if self.are_promised_apart(a, b) || self.are_distinct_objects(a, b) {
                    continue;
                }
                match [a, b].into_iter().find(|used| used.area.is_none()) {
                    None => pairs.push((first, second)),
                    Some(_) if self.have_distinct_tags(a, b) => {}
                    Some(unbounded) => {
                        return Err(Obstacle::UnboundedAccess.at(unbounded.instructions[0]));
                    }
                }
            }
        }
        let is_tested = |index: usize, area: &Area| {
            pairs.iter().any(|&(a, b)| a == index || b == index)
                || (area.rows.is_some() && area.is_written)
        };
        for &(a, b) in &pairs {
            self.refuse_sure_overlap(&uses[a], &uses[b])?;
        }
        let tested: Vec<(usize, Area)> = (uses.into_iter().enumerate())
            .filter_map(|(index, used)| {
                Some((index, used.area.filter(|area| is_tested(index, area))?))
            })
            .collect();
        let renumber = |old: usize| tested.partition_point(|(index, _)| *index < old);
        let pairs: Vec<_> = pairs.iter().map(|&(a, b)| (renumber(a), renumber(b))).collect();
        let areas: Vec<Area> = tested.into_iter().map(|(_, area)| area).collect();
        if !areas.is_empty() {
            self.steps.insert(Step::Apart { areas, pairs });
        }
        Ok(())
    }

    /// Any pointer to an `int` or to bytes may point to `errno`.
    fn keep_from_errno(&mut self, uses: &[Use]) {
        let Modeler { model, algebra, .. } = &*self.modeler;
        if model.scop.functions.iter().all(|function| function.errno == Errno::Untouched) {
            return;
        }
        let may_reach = |access: &Value| {
            let object = access.address().map(Value::underlying_object);
            access.accessed_type().is_none_or(|ty| ty.is_int() && ty.bits() <= 32)
                && object.is_none_or(|object| object.allocated_type().is_none())
        };
        let areas = uses.iter().filter(|used| used.instructions.iter().any(may_reach));
        let areas = areas.filter_map(|used| used.area.clone());
        let exposed =
            areas.filter(|it| it.rows.is_none() && algebra.allocation(&it.first).is_none());
        self.steps.extend(exposed.map(Step::NotErrno));
    }

    fn refuse_sure_overlap(&mut self, first: &Use, second: &Use) -> Result<(), Rejection> {
        let (Some(a), Some(b)) = (&first.area, &second.area) else { return Ok(()) };
        let mut may_precede =
            |a: &Area, b: &Area| self.modeler.is_plausible(&[&b.first - &a.last - 1]);
        if a.rows.is_some() || b.rows.is_some() || may_precede(a, b) || may_precede(b, a) {
            return Ok(());
        }
        let obstacle = if first.steers || second.steers {
            Obstacle::NeverApplies
        } else {
            Obstacle::MixedElements
        };
        Err(obstacle.at(second.instructions[0]))
    }

    /// A load that looked like a size may be an element of a written array. It is data then.
    fn refuse_written_sizes(&mut self, footprints: &[Footprint]) -> Result<(), Rejection> {
        for (&symbol, &load) in &self.loaded {
            let Definition::Load(address, ty) = self.modeler.algebra.definition(symbol).clone()
            else {
                continue;
            };
            let Some(base) = self.modeler.algebra.base(&address) else { continue };
            let (offset, bytes) = (address - base, i128::from(width(ty) / 8));
            for footprint in footprints
                .iter()
                .filter(|footprint| footprint.is_written && footprint.base == Base::Flat(base))
            {
                let is_apart = footprint.bytes.as_ref().is_some_and(|written| {
                    [&written.least - &offset - bytes, &offset - &written.most - 1]
                        .iter()
                        .any(|gap| self.modeler.algebra.proves(&[], gap))
                });
                let stores = footprint.members.iter().map(|member| member.reference.instruction);
                if !is_apart
                    && stores
                        .into_iter()
                        .any(|store| store.accessed_type().is_none_or(|stored| stored == ty))
                {
                    let hints = &mut *self.modeler.hints;
                    hints.are_new |= hints.varying_loads.insert(load);
                    return Err(Obstacle::VaryingBase.at(load));
                }
            }
        }
        Ok(())
    }

    /// The hoisted loads and the row tables.
    fn steering_uses(&mut self) -> Result<Vec<Use>, Rejection> {
        let mut cells: Vec<(Value, Extent, bool)> = Vec::new();
        for (&symbol, &load) in &self.loaded {
            if let Definition::Load(address, ty) = self.modeler.algebra.definition(symbol)
                && !(self.modeler.trace.cells.contains_key(address) && width(*ty) == 64)
            {
                let most = address + i128::from(width(*ty).div_ceil(8) - 1);
                cells.push((load, Extent { least: address.clone(), most }, false));
            }
        }
        for need in self.tables.clone() {
            let (NeedKind::Row { load, address } | NeedKind::Uniform { load, address, .. }) =
                &need.kind
            else {
                continue;
            };
            for address in self.modeler.in_phases(address) {
                let fields = self.entries(&[(address, need.place.clone())], *load)?;
                let mut bytes = Extent {
                    least: fields.first.clone(),
                    most: &fields.last + i128::from(width(load.ty()).div_ceil(8) - 1),
                };
                if let NeedKind::Uniform { minus, value, .. } = &need.kind {
                    bytes.least = bytes.least + minus.unwrap_or(0).min(0);
                    self.steps.insert(Step::Uniform {
                        fields,
                        ty: load.ty(),
                        minus: minus.map(|bytes| bytes as i64),
                        value: value.clone(),
                    });
                }
                cells.push((*load, bytes, true));
            }
        }

        // The fields of one structure are tested together, unless the nest writes between them.
        let algebra = &mut *self.modeler.algebra;
        let references = self.modeler.references.values();
        let mut written: Vec<_> = references
            .filter(|reference| reference.writes)
            .map(|reference| algebra.base(&reference.address))
            .collect();
        written.extend(self.modeler.trace.cells.keys().map(|address| algebra.base(address)));
        let mut uses: Vec<Use> = Vec::new();
        for (load, bytes, is_table) in cells {
            let base = algebra.base(&bytes.least);
            let twin = uses
                .iter_mut()
                .find(|used| used.base == base && base.is_some() && !written.contains(&base));
            if let Some(Use { area: Some(area), instructions, .. }) = twin {
                let both = algebra
                    .union(Extent { least: area.first.clone(), most: area.last.clone() }, bytes);
                (area.first, area.last) = (both.least, both.most);
                instructions.push(load);
                continue;
            }
            let owner = base
                .and_then(|base| algebra.name(base))
                .map_or(String::new(), |name| format!(" in `{name}`"));
            let name = format!(
                "the {}{owner}",
                if is_table { "row pointers" } else { "sizes and pointers" }
            );
            let area =
                Area { name, first: bytes.least, last: bytes.most, rows: None, is_written: false };
            uses.push(Use {
                area: Some(area),
                is_written: false,
                base,
                instructions: vec![load],
                steers: true,
            });
        }
        Ok(uses)
    }

    fn separate(&mut self, footprint: &Footprint) {
        let mut row = Poly::from(footprint.size);
        let is_proved = footprint.spans.iter().all(|(stride, span)| {
            let fits = self.modeler.algebra.proves(&[], &(stride - &row));
            row = &row + stride * span;
            fits
        });
        if !is_proved {
            let name = self.modeler.algebra.array_phrase(&footprint.base);
            self.steps.insert(Step::Separate {
                name,
                spans: footprint.spans.clone(),
                size: footprint.size as i64,
            });
        }
    }

    fn array_uses(&mut self, footprint: &Footprint) -> Result<Vec<Use>, Rejection> {
        let Footprint { base, members, is_written, bytes, .. } = footprint;
        let name = self.modeler.algebra.array_phrase(base);
        let instructions: Vec<Value> =
            members.iter().map(|member| member.reference.instruction).collect();
        let used = |start: Poly, base, rows: Option<Rows>| {
            let area = bytes.as_ref().map(|bytes| Area {
                name: name.clone(),
                first: &start + &bytes.least,
                last: &start + &bytes.most,
                rows,
                is_written: *is_written,
            });
            Use {
                area,
                is_written: *is_written,
                base,
                instructions: instructions.clone(),
                steers: false,
            }
        };
        if bytes.is_none() && !matches!(base, Base::Flat(_)) {
            return Err(Obstacle::UnboundedAccess.at(instructions[0]));
        }
        Ok(match base {
            Base::Flat(base) => vec![used((*base).into(), Some(*base), None)],
            Base::Alternating(buffers) => buffers
                .iter()
                .map(|buffer| used(buffer.clone(), self.modeler.algebra.base(buffer), None))
                .collect(),
            Base::Rows(..) => {
                let loads = members
                    .iter()
                    .map(|member| (member.selector.clone(), member.reference.place.clone()));
                let rows = self.entries(&loads.collect::<Vec<_>>(), instructions[0])?;
                vec![used(0.into(), None, Some(rows))]
            }
        })
    }

    /// The user's promise is about the pointers of the source. A row that a pass has hoisted, or a
    /// pointer that an outer loop advances, may be a second name for one of them.
    fn are_promised_apart(&self, a: &Use, b: &Use) -> bool {
        let is_needed = a.area.is_none() || b.area.is_none();
        let is_original =
            |used: &Use| match used.base.map(|base| self.modeler.algebra.definition(base)) {
                Some(Definition::Outer(value)) => {
                    !value.is_instruction() || (is_needed && value.opcode() != Some(Opcode::Phi))
                }
                Some(Definition::Load(..)) => is_needed,
                _ => false,
            };
        self.modeler.promises.no_alias
            && a.base != b.base
            && [a, b].into_iter().all(|used| !used.steers && is_original(used))
    }

    fn are_distinct_objects(&self, a: &Use, b: &Use) -> bool {
        let is_fresh = |used: &Use| {
            used.base.is_some_and(|base| self.modeler.algebra.allocation(&base.into()).is_some())
        };
        if a.base != b.base && (is_fresh(a) || is_fresh(b)) {
            return true;
        }
        let object = |used: &Use| match self.modeler.algebra.definition(used.base?) {
            Definition::Outer(value) => Some(*value),
            _ => None,
        };
        object(a)
            .zip(object(b))
            .is_some_and(|(a, b)| !self.modeler.survey.aliases.objects_may_alias(a, b))
    }

    /// A `noalias` scope that is declared in the nest holds for one iteration only.
    fn have_distinct_tags(&self, a: &Use, b: &Use) -> bool {
        let Modeler { trace, survey, .. } = &*self.modeler;
        let declares_scope = |call: Value| {
            call.intrinsic_name().as_deref() == Some("llvm.experimental.noalias.scope.decl")
        };
        let is_plain =
            |access: &Value| matches!(access.opcode(), Some(Opcode::Load | Opcode::Store));
        let is_fixed = |used: &Use| {
            used.base.is_some()
                && used.instructions.iter().all(|access| {
                    is_plain(access)
                        && access.address().is_some_and(|address| {
                            address.underlying_object().opcode() != Some(Opcode::Phi)
                        })
                })
        };
        a.base != b.base
            && is_fixed(a)
            && is_fixed(b)
            && !trace.blocks.iter().flat_map(|block| block.instructions()).any(declares_scope)
            && a.instructions.iter().all(|&x| {
                b.instructions.iter().all(|&y| !survey.aliases.tagged_objects_may_alias(x, y))
            })
    }
}
