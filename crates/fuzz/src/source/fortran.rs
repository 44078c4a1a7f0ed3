//! Fortran, on reals and complex numbers. Dimensions are reversed and count from one.

use super::{Dialect, Input, ORIGIN, Printer, counter_name, joined, symbol};
use crate::calling::Inlining;
use crate::nest::{
    self, Access, Form, Function, Index, IndexOperator, Loop, Operator, Order, Part, Statement,
    Value,
};
use crate::program::{Element, Layout, Passing, Program};

pub(super) struct Fortran;

impl Dialect for Fortran {
    fn prelude(&self, _: &[Program]) -> String {
        "module views\n  use iso_c_binding\n  type, bind(c) :: view\n    type(c_ptr) :: data\n    \
         integer(8) :: count, length(4), step, rows, row_pointers\n  end type\nend module\n"
            .to_owned()
    }

    fn functions(&self, printer: &Printer) -> String {
        let Program { seed, passing, computes_in, .. } = *printer.program;
        let inputs = printer.inputs();
        let declarations = joined(inputs.iter().copied(), "", |input| {
            format!("  {}\n", declaration(printer, input))
        });
        let (mut pointers, mut set_up) = (String::new(), String::new());
        for (view, (number, array)) in (1..).zip(printer.program.arrays()) {
            let rank = array.lengths.len() + 1;
            let shape = joined((1..=rank).rev(), ", ", |dimension| {
                format!("v({view})%length({dimension})")
            });
            pointers += &format!(
                "  {}, pointer, contiguous :: b{number}({})\n",
                type_name(array.element),
                vec![":"; rank].join(",")
            );
            set_up += &format!(
                "  call c_f_pointer(v({view})%data, b{number}, [v({view})%step * {shape}])\n"
            );
        }
        let assignments = joined(inputs.iter().copied(), "", |input| {
            let sign = if matches!(input, Input::Array(..)) { "=>" } else { "=" };
            format!("  {} {sign} {}\n", printer.input(input), given(printer, input))
        });
        let (shared, parameters, own, arguments) = match passing {
            Passing::Arguments => {
                let arguments = joined(inputs.iter().copied(), ", ", |input| given(printer, input));
                (
                    String::new(),
                    joined(inputs.iter().copied(), ", ", Input::name),
                    declarations,
                    arguments,
                )
            }
            Passing::Fields => {
                pointers += "  type(inputs) :: it\n";
                (
                    format!("  type inputs\n{declarations}  end type\n"),
                    "it".to_owned(),
                    "  type(inputs) :: it\n".to_owned(),
                    "it".to_owned(),
                )
            }
            Passing::Globals => (declarations, String::new(), String::new(), String::new()),
        };
        if passing != Passing::Arguments {
            set_up += &assignments;
        }
        let is_inlined = printer.program.calling.inlining != Inlining::Never;
        let inlining = if is_inlined { "forceinline" } else { "noinline" };
        let counters =
            joined(0..6, ", ", |counter| format!("{0}, shifted_{0}", counter_name(counter)));
        format!(
            "module m{seed}\n  use views\n{shared}contains\nsubroutine kernel{seed}({parameters})\n{own}  integer({}) :: cursor, {counters}\n  \
             {} :: s0, s1\n  s0 = 1\n  s1 = 2\n  cursor = 0\n{}end subroutine\n\
             integer(8) function p{seed}(sizes, v) bind(c)\n  integer(8) :: sizes(5)\n  type(view) :: v(*)\n{pointers}{set_up}  \
             !dir$ {inlining}\n  call kernel{seed}({arguments})\n  p{seed} = 0\nend function\nend module\n",
            counter_kind(printer),
            type_name(computes_in),
            printer.lines
        )
    }

    fn field_prefix(&self) -> &'static str {
        "it%"
    }

    fn special_index(&self, printer: &Printer, index: &Index) -> String {
        let kind = counter_kind(printer);
        let typed = |index| format!("int({}, {kind})", printer.index(index));
        match index {
            Index::Binary(operator, left, right) => {
                let name = match operator {
                    IndexOperator::Min => "min",
                    IndexOperator::Max => "max",
                    IndexOperator::And => "iand",
                    IndexOperator::Xor => "ieor",
                    IndexOperator::ShiftRight => "shifta",
                    _ => "mod",
                };
                format!("{name}({}, {})", typed(left), typed(right))
            }
            Index::Byte(inner) => format!("iand({}, 255_{kind})", typed(inner)),
            Index::Lookup(access) => format!("iand({}, 15)", printer.element(access)),
            _ => printer.index(index),
        }
    }

    fn element(&self, printer: &Printer, access: &Access) -> String {
        subscripted(printer, access, |_, subscript| printer.index(&(subscript.clone() + 1)))
    }

    fn value(&self, printer: &Printer, value: &Value) -> String {
        let element = printer.program.computes_in;
        match value {
            Value::Constant(constant) => converted(element, &printer.constant(*constant)),
            Value::Coefficient => printer.input(Input::Coefficient),
            Value::Scalar(scalar) => format!("s{scalar}"),
            Value::Read(access) if printer.program.array(access.array).element == element => {
                printer.element(access)
            }
            Value::Read(access) => converted(element, &printer.element(access)),
            Value::Position(index) => converted(element, &printer.index(index)),
            Value::Unary(function, operand) => {
                let name = match function {
                    Function::Negate => "-",
                    Function::Magnitude => "abs",
                    Function::Root => "sqrt",
                    Function::Exponential => "exp",
                    Function::Logarithm => "log",
                    Function::Truncate => "aint",
                    Function::Round => "anint",
                };
                format!("({name}({}))", printer.value(operand))
            }
            Value::Binary(operator, left, right) => {
                let (left, right) = (printer.value(left), printer.value(right));
                match symbol(*operator) {
                    Some(symbol) => format!("({left} {symbol} {right})"),
                    None => format!(
                        "({}({left}, {right}) + 0)",
                        if *operator == Operator::Max { "max" } else { "min" }
                    ),
                }
            }
            Value::Select(condition, then, otherwise) => {
                format!(
                    "merge({}, {}, {})",
                    printer.value(then),
                    printer.value(otherwise),
                    printer.condition(condition)
                )
            }
        }
    }

    fn logic(&self) -> [&'static str; 3] {
        ["/=", ".and.", ".or."]
    }

    fn statement(&self, printer: &mut Printer, statement: &Statement) {
        match statement {
            Statement::Loop(each) => print_loop(printer, each),
            Statement::If(condition, then, otherwise) => {
                let head = format!("if {} then", printer.condition(condition));
                printer.branches([&head, "else", "end if"], then, otherwise);
            }
            Statement::Store(access, value) => {
                printer.line(format!("{} = {}", printer.element(access), printer.value(value)))
            }
            Statement::Set(scalar, value) => {
                printer.line(format!("s{scalar} = {}", printer.value(value)))
            }
            Statement::Swap(..) => unreachable!("no Fortran program swaps its arrays"),
            Statement::Advance => printer.line("cursor = cursor + 1"),
            Statement::Break => printer.line("exit"),
            Statement::Return => printer.line("return"),
        }
    }
}

fn print_loop(printer: &mut Printer, each: &Loop) {
    if is_array_assignment(each) {
        for (access, moving) in each.walkable() {
            let section = subscripted(printer, &access, |dimension, subscript| {
                let at = |position: Index| printer.index(&subscript.with(each.counter, &position));
                let first = at(each.lower.clone()) + " + 1";
                if dimension == moving {
                    format!("{first}:{}", at(each.upper.clone()))
                } else {
                    first
                }
            });
            printer.walked.push((access, section));
        }
        let head =
            format!("if ({} < {}) then", printer.index(&each.lower), printer.index(&each.upper));
        printer.nested(head, &each.body, "end if");
        return printer.walked.clear();
    }
    // A DO loop works out `last - first + step`, which a shift to the type's limits could overflow.
    let (name, lower, upper) = printer.counted(each);
    let origin = printer.input(Input::Size(ORIGIN));
    let (head, foot) = match (each.order, each.form) {
        (Order::Up(step), Form::Manual | Form::Shifted) => (
            format!("{name} = {lower}; do while ({name} < {upper})"),
            format!("{name} = {name} + {step}; end do"),
        ),
        (Order::Down, Form::Shifted) => (
            format!("{name} = {upper}; do while ({name} > {lower}); {name} = {name} - 1"),
            "end do".to_owned(),
        ),
        (Order::Up(step), _) => {
            (format!("do {name} = {lower}, {upper} - 1, {step}"), "end do".to_owned())
        }
        (Order::Down, _) => (format!("do {name} = {upper} - 1, {lower}, -1"), "end do".to_owned()),
    };
    let unshift = if each.form == Form::Shifted {
        format!("; {} = {name} - {origin}", counter_name(each.counter))
    } else {
        String::new()
    };
    if head.starts_with("do ") {
        printer.shared_loop(each, [&head, &foot], |schedule| {
            [format!("!$omp parallel do num_threads(1) schedule({schedule})"), String::new()]
        });
    } else {
        printer.nested(head + &unshift, &each.body, &foot);
    }
}

/// Whether the loop is one store, and all that uses its counter can be a section.
fn is_array_assignment(each: &Loop) -> bool {
    let walkable: Vec<Access> = each.walkable().into_iter().map(|(access, _)| access).collect();
    let is_no_section = |part: Part| match part {
        Part::Value(Value::Position(_)) => true,
        Part::Access(access) => {
            !walkable.contains(access)
                && access.subscripts.iter().any(|subscript| subscript.uses(each.counter))
        }
        _ => false,
    };
    matches!(&each.body[..], [Statement::Store(target, _)] if walkable.contains(target))
        && !nest::any(&each.body, is_no_section)
}

fn subscripted(
    printer: &Printer,
    access: &Access,
    show: impl Fn(usize, &Index) -> String,
) -> String {
    let subscripts =
        joined(access.subscripts.iter().enumerate().rev(), ", ", |(dimension, subscript)| {
            show(dimension, subscript)
        });
    format!("{}({subscripts})", printer.array(access.array))
}

fn declaration(printer: &Printer, input: Input) -> String {
    let program = printer.program;
    let name =
        if program.passing == Passing::Globals { printer.input(input) } else { input.name() };
    let Input::Array(number, _) = input else {
        let integer = format!("integer({})", counter_kind(printer));
        let kind = if matches!(input, Input::Coefficient) {
            type_name(program.computes_in)
        } else {
            &integer
        };
        return format!("{kind} :: {name}");
    };
    let array = program.array(number);
    let (kind, assumed) = (type_name(array.element), vec![":"; array.lengths.len() + 1].join(","));
    match (program.passing, array.layout) {
        (Passing::Arguments, Layout::Shaped) => {
            let lengths = joined((1..=array.lengths.len()).rev(), "", |dimension| {
                printer.length(number, dimension) + ", "
            });
            format!("{kind} :: {name}({lengths}*)")
        }
        (Passing::Arguments, _) => format!("{kind} :: {name}({assumed})"),
        (_, Layout::Shaped) => format!("{kind}, pointer, contiguous :: {name}({assumed})"),
        _ => format!("{kind}, pointer :: {name}({assumed})"),
    }
}

/// The value of an input in the caller.
fn given(printer: &Printer, input: Input) -> String {
    let integer = |value: String| format!("int({value}, {})", counter_kind(printer));
    match input {
        Input::Size(size) => integer(printer.given_size(size, format!("sizes({})", size + 1))),
        Input::Coefficient => converted(printer.program.computes_in, "0.3"),
        Input::Length(_, view, dimension) => {
            integer(format!("v({})%length({})", view + 1, dimension + 1))
        }
        Input::Step(_, view) => integer(format!("v({})%step", view + 1)),
        Input::Count(_, view) => integer(format!("v({})%count", view + 1)),
        Input::ByteStride(..) => unreachable!("Fortran counts no bytes"),
        Input::Array(number, view) => match printer.program.array(number) {
            array if array.layout == Layout::Strided => {
                format!("b{number}(::v({})%step{})", view + 1, ", :".repeat(array.lengths.len()))
            }
            _ => format!("b{number}"),
        },
    }
}

fn converted(element: Element, value: &str) -> String {
    match element {
        Element::Complex => format!("cmplx({value}, kind=8)"),
        Element::F32 => format!("real({value}, 4)"),
        _ => format!("real({value}, 8)"),
    }
}

fn counter_kind(printer: &Printer) -> u32 {
    printer.program.counter.bits / 8
}

fn type_name(element: Element) -> &'static str {
    match element {
        Element::F64 => "real(8)",
        Element::F32 => "real(4)",
        Element::Complex => "complex(8)",
        Element::I64 => "integer(8)",
        Element::I32 | Element::U32 => "integer(4)",
        Element::I16 => "integer(2)",
        Element::U8 => "integer(1)",
    }
}
