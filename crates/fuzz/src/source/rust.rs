//! Safe Rust. Arrays that may overlap are slices of cells.

use super::{Dialect, Input, ORIGIN, Printer, counter_name, index_symbol, joined, symbol};
use crate::calling::Inlining;
use crate::nest::{
    self, Access, Form, Function, Index, IndexOperator, Loop, Operator, Order, Statement, Value,
};
use crate::program::{Layout, Passing, Program};

pub(super) struct Rust;

impl Dialect for Rust {
    fn prelude(&self, _: &[Program]) -> String {
        include_str!("prelude.rs.txt").to_owned()
    }

    fn functions(&self, printer: &Printer) -> String {
        let Program { seed, passing, computes_in, .. } = *printer.program;
        let inputs: Vec<_> = printer
            .inputs()
            .into_iter()
            .filter_map(|input| Some((input.name(), declaration(printer, input)?)))
            .collect();
        let (before, parameters, arguments) = if passing == Passing::Arguments {
            let parameters =
                joined(&inputs, ", ", |(name, (kind, _))| format!("mut {name}: {kind}"));
            (String::new(), parameters, joined(&inputs, ", ", |(_, (_, value))| value.clone()))
        } else {
            let fields = joined(&inputs, ", ", |(name, (kind, _))| format!("{name}: {kind}"));
            let values = joined(&inputs, ", ", |(name, (_, value))| format!("{name}: {value}"));
            (
                format!("pub struct Inputs{seed} {{ {fields} }}\n"),
                format!("it: &mut Inputs{seed}"),
                format!("&mut Inputs{seed} {{ {values} }}"),
            )
        };
        let element = computes_in.name();
        let linkage = match printer.program.calling.inlining {
            Inlining::Never => "#[no_mangle] #[inline(never)] pub",
            Inlining::Early | Inlining::AtLink => "#[inline(always)]",
        };
        format!(
            "{before}{linkage} fn kernel{seed}({parameters}) {{\n  let (mut s0, mut s1) = (1 as {element}, 2 as {element});\n  let mut cursor: {} = 0;\n{}}}\n\
             #[no_mangle] pub unsafe extern \"C\" fn p{seed}(sizes: &[i64; 5], v: *const View) -> u64 {{ outcome(&mut || kernel{seed}({arguments})) }}\n",
            counter_type(printer),
            printer.lines
        )
    }

    fn field_prefix(&self) -> &'static str {
        "it."
    }

    fn special_index(&self, printer: &Printer, index: &Index) -> String {
        let counter = counter_type(printer);
        match index {
            Index::Binary(operator, left, right) => {
                let (left, right) = (printer.index(left), printer.index(right));
                match operator {
                    IndexOperator::Min => format!("{counter}::min({left}, {right})"),
                    IndexOperator::Max => format!("{counter}::max({left}, {right})"),
                    _ => format!("({left} {} {right})", index_symbol(*operator)),
                }
            }
            Index::Byte(inner) => {
                format!("({} as {counter} as u8 as {counter})", printer.index(inner))
            }
            Index::Lookup(access) => format!("(({} & 15) as {counter})", read(printer, access)),
            _ => printer.index(index),
        }
    }

    fn element(&self, printer: &Printer, access: &Access) -> String {
        let name = printer.array(access.array);
        let subscripts = |separator| {
            joined(&access.subscripts, separator, |each| {
                format!("{} as usize", printer.index(each))
            })
        };
        match printer.program.array(access.array).layout {
            Layout::Table => format!("{name}[{}]", subscripts("][")),
            Layout::Class => format!("{name}[({})]", subscripts(", ")),
            _ if printer.program.habits.reports_errors => format!(
                "{name}[{{ let at = {} as usize; if at >= {name}.len() {{ return; }} at }}]",
                printer.offset(access)
            ),
            _ => format!("{name}[{} as usize]", printer.offset(access)),
        }
    }

    fn value(&self, printer: &Printer, value: &Value) -> String {
        let (name, integer) =
            (printer.program.computes_in.name(), printer.program.computes_in.is_integer());
        match value {
            Value::Constant(constant) => format!(
                "({}{} as {name})",
                printer.constant(*constant),
                if integer { "i64" } else { "" }
            ),
            Value::Coefficient => printer.input(Input::Coefficient),
            Value::Scalar(scalar) => format!("s{scalar}"),
            Value::Read(access) => format!("({} as {name})", read(printer, access)),
            Value::Position(index) => format!("({} as {name})", printer.index(index)),
            Value::Unary(function, operand) => {
                let (on_reals, on_integers) = match function {
                    Function::Negate if !integer => {
                        return format!("(-{})", printer.value(operand));
                    }
                    Function::Negate => ("", "wrapping_neg()"),
                    Function::Magnitude => ("abs()", "saturating_add(100)"),
                    Function::Root => ("sqrt()", "wrapping_shr(3)"),
                    Function::Exponential => ("exp()", "rotate_left(2)"),
                    Function::Logarithm => ("ln()", "swap_bytes()"),
                    Function::Truncate if !integer => {
                        return format!("(({} * 9.0) as i8 as {name})", printer.value(operand));
                    }
                    Function::Truncate => ("", "wrapping_div(3)"),
                    Function::Round => ("floor()", "rem_euclid(5)"),
                };
                format!(
                    "{}.{}",
                    printer.value(operand),
                    if integer { on_integers } else { on_reals }
                )
            }
            Value::Binary(operator, left, right) => {
                let (left, right) = (printer.value(left), printer.value(right));
                match (operator, symbol(*operator), integer) {
                    (Operator::Add, _, true) => format!("{left}.wrapping_add({right})"),
                    (Operator::Subtract, _, true) => format!("{left}.wrapping_sub({right})"),
                    (Operator::Multiply, _, true) => format!("{left}.wrapping_mul({right})"),
                    (Operator::Divide, _, true) => {
                        format!("{left}.checked_div({right}).unwrap_or(1)")
                    }
                    (_, Some(symbol), _) => format!("({left} {symbol} {right})"),
                    (Operator::LibraryMin, ..) => format!("({left}.min({right}) + 0 as {name})"),
                    (Operator::Max, ..) => format!("max({left}, {right})"),
                    _ => format!("min({left}, {right})"),
                }
            }
            Value::Select(condition, then, otherwise) => {
                format!(
                    "(if {} {{ {} }} else {{ {} }})",
                    printer.condition(condition),
                    printer.value(then),
                    printer.value(otherwise)
                )
            }
        }
    }

    fn statement(&self, printer: &mut Printer, statement: &Statement) {
        match statement {
            Statement::Loop(each) => print_loop(printer, each),
            Statement::If(condition, then, otherwise) => {
                let head = format!("if {} {{", printer.condition(condition));
                printer.branches([&head, "} else {", "}"], then, otherwise);
            }
            Statement::Store(access, value) => {
                let (place, element) =
                    (printer.element(access), printer.program.array(access.array).element);
                let value = format!("{} as {}", printer.value(value), element.name());
                printer.line(if printer.program.exclusive {
                    format!("{place} = {value};")
                } else {
                    format!("{place}.set({value});")
                });
            }
            Statement::Set(scalar, value) => {
                printer.line(format!("s{scalar} = {};", printer.value(value)))
            }
            Statement::Swap(first, second) => {
                printer.line(format!(
                    "std::mem::swap(&mut {}, &mut {});",
                    printer.array(*first),
                    printer.array(*second)
                ));
            }
            Statement::Advance => printer.line("cursor += 1;"),
            Statement::Break => printer.line("break;"),
            Statement::Return => printer.line("return;"),
        }
    }
}

fn print_loop(printer: &mut Printer, each: &Loop) {
    let (counter, (name, lower, upper)) = (counter_type(printer), printer.counted(each));
    let lower = format!("({lower} as {counter})");
    let range = if each.form == Form::Inclusive {
        format!("({lower}..={upper} - 1)")
    } else {
        format!("({lower}..{upper})")
    };
    let (mut pattern, mut items) = match each.order {
        Order::Up(step) if each.form == Form::Manual => {
            let head = format!("let mut {name} = {lower}; while {name} < {upper} {{");
            return printer.nested(head, &each.body, &format!("{name} += {step}; }}"));
        }
        Order::Up(1) => (name.clone(), range),
        Order::Up(step) => (name.clone(), format!("{range}.step_by({step})")),
        Order::Down => (name.clone(), format!("{range}.rev()")),
    };
    for (number, (access, dimension)) in each.walkable().into_iter().enumerate() {
        let Some((iterator, element)) = iterator(printer, each, &access, dimension) else {
            continue;
        };
        if printer.walked.is_empty() && each.lower == 0.into() && counter == "usize" {
            items = format!("{iterator}.take({upper}).enumerate()");
        } else {
            items = format!("{items}.zip({iterator})");
        }
        pattern = format!("({pattern}, w{number})");
        printer.walked.push((access, element.replace('#', &format!("w{number}"))));
    }
    let mut head = format!("for {pattern} in {items} {{");
    if each.form == Form::Shifted {
        head += &format!(
            " let {} = {name} - {};",
            counter_name(each.counter),
            printer.input(Input::Size(ORIGIN))
        );
    }
    printer.nested(head, &each.body, "}");
    printer.walked.clear();
}

/// An iterator that follows `access`, and the element in terms of its item `#`.
fn iterator(
    printer: &Printer,
    each: &Loop,
    access: &Access,
    dimension: usize,
) -> Option<(String, &'static str)> {
    let Form::Walking(kind) = each.form else { return None };
    let written = printer.program.exclusive && nest::writes(&each.body, access.array);
    let alone = nest::accesses(&each.body)
        .iter()
        .all(|other| other.array != access.array || other == access);
    if printer.program.array(access.array).layout != Layout::Flat || (written && !alone) {
        return None;
    }
    let first = printer.offset(&access.with(each.counter, &each.lower));
    let (rest, mutable) = (
        format!("{}[{first} as usize..]", printer.array(access.array)),
        if written { "_mut" } else { "" },
    );
    let stride = joined(dimension + 1..access.subscripts.len(), " * ", |later| {
        printer.length(access.array, later)
    });
    Some(match kind % 3 {
        0 if stride.is_empty() && !written => (format!("{rest}.windows(1)"), "#[0]"),
        _ if stride.is_empty() => (format!("{rest}.iter{mutable}()"), "(*#)"),
        0 => (format!("{rest}.iter{mutable}().step_by(({stride}) as usize)"), "(*#)"),
        _ => (format!("{rest}.chunks{mutable}(({stride}) as usize)"), "#[0]"),
    })
}

fn read(printer: &Printer, access: &Access) -> String {
    printer.element(access) + if printer.program.exclusive { "" } else { ".get()" }
}

/// The type of an input, and its value in the caller.
fn declaration(printer: &Printer, input: Input) -> Option<(String, String)> {
    let program = printer.program;
    let number = |kind: String, value: String| (kind.clone(), format!("{value} as {kind}"));
    Some(match input {
        Input::Size(size) => {
            number(counter_type(printer), printer.given_size(size, format!("sizes[{size}]")))
        }
        Input::Length(_, view, dimension) => {
            number(counter_type(printer), format!("(*v.add({view})).length[{dimension}]"))
        }
        Input::Step(_, view) => number(counter_type(printer), format!("(*v.add({view})).step")),
        Input::Count(..) | Input::ByteStride(..) => return None,
        Input::Coefficient => number(
            program.computes_in.name(),
            if program.computes_in.is_integer() { "3" } else { "0.3" }.to_owned(),
        ),
        Input::Array(number, view) => {
            let (name, view) = (program.array(number).element.name(), format!("(*v.add({view}))"));
            let slice = match program.array(number).layout {
                Layout::Table => {
                    return Some((format!("Vec<Vector<{name}>>"), format!("table(&{view})")));
                }
                Layout::Class => {
                    let value = format!(
                        "Matrix {{ cells: borrow({view}.data, {view}.count), columns: {view}.length[1] }}"
                    );
                    return Some((format!("Matrix<{name}>"), value));
                }
                _ if !program.exclusive => format!("[Cell<{name}>]"),
                _ if nest::writes(&program.body, number) => format!("mut [{name}]"),
                _ => format!("[{name}]"),
            };
            (
                format!("&'static {slice}"),
                format!("from_raw_parts_mut({view}.data.cast(), {view}.count)"),
            )
        }
    })
}

pub(super) fn counter_type(printer: &Printer) -> String {
    printer.program.counter.name().replace("64", "size")
}
