//! Counts the ways that runs take through guards, for `--count-runs` and `--record-profile`.
//!
//! Each way has a global, whose name says what it counts until [`Counters::take`] collects them.

use std::collections::BTreeMap;

use heddle_llvm::{Builder, IntPredicate, Linkage, Module, Opcode, Value};
use heddle_report::Counted;

/// What stands for the empty name where a nest has several versions.
pub const FIRST_PLAN: &str = "plan 1";

const PREFIX: &str = "heddle.counted";
/// Stands between the fields in a counter's name.
const SEPARATOR: &str = "\u{1f}";
/// A byte that the recorder sets for a run that is to time the originals.
const PLAIN: &str = "heddle.plain";

/// Counts a run of the nest at `place` that took a fast path. `version` may be empty.
pub fn fast(builder: &Builder, place: &str, version: &str) {
    add(builder, [place, "fast", version]);
}

/// Counts a run of the original. `why` is the test that failed, and may be empty.
pub fn original(builder: &Builder, place: &str, why: &str) {
    add(builder, [place, "original", why]);
}

/// The first test of a guard whose runs are counted.
pub fn allows_fast_paths(builder: &Builder) -> Value {
    let byte = builder.context().int_type(8);
    let is_plain = builder.load(byte, plain_flag(builder.block().function().module()), 1);
    builder.icmp(IntPredicate::Eq, is_plain, byte.null())
}

fn plain_flag(module: Module) -> Value {
    let zero = module.context().int_type(8).null();
    module.global(PLAIN).unwrap_or_else(|| module.add_global(PLAIN, zero, Linkage::Internal))
}

fn add(builder: &Builder, fields: [&str; 3]) {
    let module = builder.block().function().module();
    let wide = module.context().int_type(64);
    let name = format!("{PREFIX}{SEPARATOR}{}", fields.join(SEPARATOR));
    // The second word is the recorder's.
    let new = || module.add_global(&name, wide.array(2).null(), Linkage::Internal).aligned(8);
    builder.fetch_add(module.global(&name).unwrap_or_else(new), wide.const_int(1));
}

/// The counters that one pass has added to a module.
pub struct Counters {
    module: Module,
    globals: Vec<Value>,
    /// What each of them counts.
    pub counted: Vec<Counted>,
}

impl Counters {
    /// Collects those that were added since the last call.
    pub fn take(module: Module) -> Self {
        let read = |global: Value| {
            let name = global.name();
            let [PREFIX, place, kind, label] = name.splitn(4, SEPARATOR).collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let counted =
                Counted { place: place.into(), is_fast: kind == "fast", label: label.into() };
            Some((global.named("heddle.runs"), counted))
        };
        let (globals, counted) = module.globals().into_iter().filter_map(read).unzip();
        Self { module, globals, counted }
    }

    /// Has the program print its counts when it ends: a line for each place, and below it the
    /// runs of each version, if they have names.
    pub fn print_at_exit(&self) {
        let mut places: BTreeMap<&str, Vec<(Value, &Counted)>> = BTreeMap::new();
        for (&global, counted) in self.globals.iter().zip(&self.counted) {
            places.entry(&counted.place).or_default().push((global, counted));
        }
        if places.is_empty() {
            return;
        }
        let (module, context) = (self.module, self.module.context());
        let (int, wide) = (context.int_type(32), context.int_type(64));
        let report = context.void_type().function(&[]);
        let report = module.add_function("heddle.report", report, Linkage::Internal);
        let builder = Builder::at_end(report.append_block(""));
        let ty = int.variadic_function(&[int, context.pointer_type()]);
        let dprintf = module.declare_function("dprintf", ty).as_value();
        let text = |text: &str| module.add_string("heddle.text", text);
        let print = |format: &str, values: &[Value]| {
            let standard_error = int.const_int(2);
            builder.call_as(ty, dprintf, &[&[standard_error, text(format)], values].concat());
        };
        for (place, mut counters) in places {
            let [fast, original] = [true, false].map(|wanted| {
                let chosen = counters.iter().filter(|(_, counted)| counted.is_fast == wanted);
                chosen.fold(wide.null(), |sum, &(global, _)| {
                    builder.binary(Opcode::Add, sum, builder.load_acquire(wide, global))
                })
            });
            // A nest in the original of another counts only its fast runs, and may have none.
            let is_outermost = counters.iter().any(|(_, counted)| !counted.is_fast);
            let has_run =
                builder.icmp(IntPredicate::Uge, fast, wide.const_int((!is_outermost).into()));
            let [lines, next] = ["", ""].map(|name| report.append_block(name));
            builder.cond_br(has_run, lines, next);
            builder.move_to_end(lines);
            print("heddle: %s: fast %llu, original %llu\n", &[text(place), fast, original]);
            counters.retain(|(_, counted)| counted.is_fast);
            if counters.iter().any(|(_, counted)| !counted.label.is_empty()) {
                let runs = counters.iter().flat_map(|&(global, counted)| {
                    let name = if counted.label.is_empty() { FIRST_PLAN } else { &counted.label };
                    [text(name), builder.load_acquire(wide, global)]
                });
                let values: Vec<Value> = runs.collect();
                let each = vec!["%s: %llu"; counters.len()].join(", ");
                print(&format!("  versions: {each}\n"), &values);
            }
            builder.br(next);
            builder.move_to_end(next);
        }
        builder.ret(None);
        report.run_at_exit();
    }

    /// Has the program load the library `recorder` when it starts, and hand it the counters, the
    /// profile's folder and the name of the module's map there.
    pub fn record(&self, recorder: &str, folder: &str, map: u64) {
        let (module, context) = (self.module, self.module.context());
        let (wide, pointer) = (context.int_type(64), context.pointer_type());
        // The layout is that of `heddle_recorder::Module`.
        let record = context.const_struct(&[
            pointer.null(),
            module.add_string("heddle.folder", folder),
            wide.const_bits(map),
            module.add_constant("heddle.counters", pointer.const_array(&self.globals)).aligned(8),
            wide.const_int(self.globals.len() as i64),
        ]);
        let shared = [
            module.add_string("heddle.recorder", recorder),
            module.add_global("heddle.module", record, Linkage::Internal),
            plain_flag(module),
        ];
        // Linking sees only external names, and a later pass needs these ones again.
        shared.iter().for_each(|global| global.set_linkage(Linkage::External));
        module.link_text(include_str!("record.ll"));
        for global in shared {
            global.named(&format!("{}.own", global.name())).set_linkage(Linkage::Internal);
        }
    }
}
