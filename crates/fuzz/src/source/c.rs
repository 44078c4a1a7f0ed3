//! C and C++.

use heddle_toolchain::Language;

use super::{Dialect, Input, ORIGIN, Printer, counter_name, index_symbol, joined, symbol};
use crate::calling::Inlining;
use crate::nest::{
    Access, Form, Function, Index, IndexOperator, Loop, Operator, Order, Statement, Value,
};
use crate::program::{Array, Element, Layout, Passing, Program};

pub(super) struct C;

impl Dialect for C {
    fn prelude(&self, programs: &[Program]) -> String {
        let vectors =
            if programs.iter().any(uses_vectors) { include_str!("vectors.hpp") } else { "" };
        format!("{}{vectors}", include_str!("prelude.h"))
    }

    fn functions(&self, printer: &Printer) -> String {
        let Program { seed, passing, computes_in, language, .. } = *printer.program;
        let inputs = printer.inputs();
        let each = |separator, show: &dyn Fn(Input) -> String| {
            joined(inputs.iter().copied(), separator, show)
        };
        let declared = |input| format!("{} {}", declaration(printer, input).0, input.name());
        let given = |input| declaration(printer, input).1;
        let (before, parameters, call) = match passing {
            Passing::Arguments => (
                String::new(),
                each(", ", &declared),
                format!("kernel{seed}({});", each(", ", &given)),
            ),
            Passing::Fields => (
                format!("struct Inputs{seed} {{ {}; }};\n", each("; ", &declared)),
                format!("struct Inputs{seed} *in"),
                format!("struct Inputs{seed} in = {{{}}}; kernel{seed}(&in);", each(", ", &given)),
            ),
            Passing::Globals => (
                each(" ", &|input| {
                    format!("{} {};", declaration(printer, input).0, printer.input(input))
                }) + "\n",
                "void".to_owned(),
                each(" ", &|input| format!("{} = {};", printer.input(input), given(input)))
                    + &format!(" kernel{seed}();"),
            ),
        };
        let mut call = call;
        if language == Language::Cxx {
            call = format!("try {{ {call} }} catch (long where) {{ return where; }}");
        }
        if uses_vectors(printer.program) {
            call += " catch (std::out_of_range &error) { return std::hash<std::string_view>()(error.what()); }";
        }
        let report = match printer.program.habits.reports_errors {
            true => "  return;\nerror:\n  note_error(1, 0);\n",
            false => "",
        };
        let pragma =
            if printer.program.reassociates { "#pragma clang fp reassociate(on)\n" } else { "" };
        let linkage = match printer.program.calling.inlining {
            Inlining::Never => "__attribute__((noinline))",
            Inlining::Early => "__attribute__((always_inline)) static",
            // Only the linker knows that this definition is the one.
            Inlining::AtLink => "__attribute__((weak, visibility(\"hidden\")))",
        };
        format!(
            "{before}{linkage} void kernel{seed}({parameters}) {{\n{pragma}  {} s0 = 1, s1 = 2;\n  __auto_type cursor = ({})0 + 0;\n{}{report}}}\n\
             ENTRY long p{seed}(const long *sizes, const struct View *v) {{ noted_error = 0; {call} return noted_error; }}\n",
            type_name(computes_in),
            counter_type(printer),
            printer.lines
        )
    }

    fn field_prefix(&self) -> &'static str {
        "in->"
    }

    fn special_index(&self, printer: &Printer, index: &Index) -> String {
        let (counter, suffix) = (counter_type(printer), printer.program.counter.name());
        match index {
            Index::Binary(operator, left, right) => {
                let (left, right) = (printer.index(left), printer.index(right));
                match operator {
                    IndexOperator::Min => format!("min_{suffix}({left}, {right})"),
                    IndexOperator::Max => format!("max_{suffix}({left}, {right})"),
                    _ => format!("({left} {} {right})", index_symbol(*operator)),
                }
            }
            Index::Byte(inner) => format!("({counter})(unsigned char){}", printer.index(inner)),
            Index::Lookup(access) => format!("({counter})({} & 15)", printer.element(access)),
            _ => printer.index(index),
        }
    }

    fn element(&self, printer: &Printer, access: &Access) -> String {
        let Array { element, layout, checked, lengths } = printer.program.array(access.array);
        let (name, cxx) = (printer.array(access.array), printer.program.language == Language::Cxx);
        let subscripts: Vec<String> =
            access.subscripts.iter().map(|each| printer.index(each)).collect();
        let count = printer.input(Input::Count(access.array, 0));
        let check = |index: &str| {
            let check = if printer.program.habits.reports_errors { "REPORT" } else { "CHECK" };
            if *checked { format!("{check}({index}, {count})") } else { index.to_owned() }
        };
        match layout {
            Layout::Strided if printer.program.habits.counts_bytes => format!(
                "(*((void){}, ({} *)((char *){name} + {})))",
                check(&printer.offset(access)),
                type_name(*element),
                printer.byte_offset(access)
            ),
            Layout::Pixels => format!("first_{}({})", element.name(), pixel(printer, access)),
            Layout::Flat | Layout::Strided => format!("{name}[{}]", check(&printer.offset(access))),
            Layout::Records => format!(
                "((struct {{ {} x, y; }} *){name})[{}].x",
                type_name(*element),
                printer.offset(access)
            ),
            Layout::Shaped => {
                let shape = joined(1..=lengths.len(), "", |dimension| {
                    format!("[{}]", printer.length(access.array, dimension))
                });
                format!("(({} (*){shape}){name})[{}]", type_name(*element), subscripts.join("]["))
            }
            Layout::Table if cxx && *checked => format!("{name}.at({})", subscripts.join(").at(")),
            Layout::Table => format!("{name}[{}][{}]", subscripts[0], check(&subscripts[1])),
            Layout::Class => {
                format!("{name}{}({})", if *checked { ".at" } else { "" }, subscripts.join(", "))
            }
        }
    }

    fn value(&self, printer: &Printer, value: &Value) -> String {
        let element = printer.program.computes_in;
        let (name, suffix) = (type_name(element), element.name());
        // Integers compute without a sign, so that they wrap.
        let unsigned = if element == Element::I64 { "(unsigned long)" } else { "(unsigned)" };
        let single = if element == Element::F32 { "f" } else { "" };
        match value {
            Value::Constant(constant) => format!("({name}){}", printer.constant(*constant)),
            Value::Coefficient => printer.input(Input::Coefficient),
            Value::Scalar(scalar) => format!("s{scalar}"),
            Value::Read(access) if printer.program.array(access.array).element == element => {
                printer.element(access)
            }
            Value::Read(access) => format!("({name}){}", printer.element(access)),
            Value::Position(index) => format!("({name}){}", printer.index(index)),
            Value::Unary(function, operand) => {
                let operand = printer.value(operand);
                match (function, element.is_integer()) {
                    (Function::Negate, true) => format!("({name})-{unsigned}{operand}"),
                    (Function::Magnitude, true) => format!("({name})({operand} & 127)"),
                    (Function::Root, true) => format!("({name})({operand} >> 3)"),
                    (Function::Exponential, true) => format!("({name})({unsigned}{operand} << 2)"),
                    (Function::Logarithm, true) => {
                        format!("({name})__builtin_popcountl({operand})")
                    }
                    (Function::Truncate, true) => format!("({name})({operand} / 3)"),
                    (Function::Round, true) => format!("({name})({operand} % 5)"),
                    (Function::Truncate, false) => {
                        format!("({name})(int)min_{suffix}(max_{suffix}({operand} * 9, -99), 99)")
                    }
                    (Function::Round, false) => format!("__builtin_floor{single}({operand})"),
                    (Function::Negate, false) => format!("(-{operand})"),
                    (Function::Magnitude, false) => format!("__builtin_fabs{single}({operand})"),
                    (Function::Root, false) => format!("__builtin_sqrt{single}({operand})"),
                    (Function::Exponential, false) => format!("__builtin_exp{single}({operand})"),
                    (Function::Logarithm, false) => format!("__builtin_log{single}({operand})"),
                }
            }
            Value::Binary(operator, left, right) => {
                let (left, right) = (printer.value(left), printer.value(right));
                match (operator, symbol(*operator), element.is_integer()) {
                    (Operator::Divide, _, true) => format!("quotient_{suffix}({left}, {right})"),
                    (_, Some(symbol), true) => {
                        format!("({name})({unsigned}{left} {symbol} {right})")
                    }
                    (_, Some(symbol), false) => format!("({left} {symbol} {right})"),
                    (Operator::LibraryMin, _, false) => {
                        format!("(__builtin_fmin{single}({left}, {right}) + 0)")
                    }
                    (Operator::Max, ..) => format!("max_{suffix}({left}, {right})"),
                    _ => format!("min_{suffix}({left}, {right})"),
                }
            }
            Value::Select(condition, then, otherwise) => {
                format!(
                    "({} ? {} : {})",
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
            Statement::Store(access, value)
                if printer.program.array(access.array).layout == Layout::Pixels =>
            {
                let element = printer.program.array(access.array).element.name();
                let (place, value) = (pixel(printer, access), printer.value(value));
                printer.line(format!("{place} = pixel_{element}({value});"))
            }
            Statement::Store(access, value) => {
                printer.line(format!("{} = {};", printer.element(access), printer.value(value)))
            }
            Statement::Set(scalar, value) => {
                printer.line(format!("s{scalar} = {};", printer.value(value)))
            }
            Statement::Swap(first, second) => {
                let vectors = is_vector(printer.program, printer.program.array(*first));
                let (first, second) = (printer.array(*first), printer.array(*second));
                printer.line(if vectors {
                    format!("std::swap({first}, {second});")
                } else {
                    format!("{{ __auto_type old = {first}; {first} = {second}; {second} = old; }}")
                });
            }
            Statement::Advance => printer.line("cursor += 1;"),
            Statement::Break => printer.line("break;"),
            Statement::Return => printer.line("return;"),
        }
    }
}

fn pixel(printer: &Printer, access: &Access) -> String {
    let element = printer.program.array(access.array).element.name();
    format!(
        "((struct Pixel_{element} *){})[{}]",
        printer.array(access.array),
        printer.offset(access)
    )
}

fn print_loop(printer: &mut Printer, each: &Loop) {
    let (counter, (name, lower, upper)) = (counter_type(printer), printer.counted(each));
    let (mut pointers, mut bumps) = (String::new(), String::new());
    for (number, (access, _)) in each.walkable().into_iter().enumerate() {
        let Array { element, layout: Layout::Flat | Layout::Strided, checked: false, .. } =
            printer.program.array(access.array)
        else {
            continue;
        };
        let offset = |position: &Index| {
            format!("(long){}", printer.offset(&access.with(each.counter, position)))
        };
        let (first, second) = (offset(&each.lower), offset(&(each.lower.clone() + 1)));
        pointers += &format!(
            "{} *w{number} = {} + {first}; ",
            type_name(*element),
            printer.array(access.array)
        );
        bumps += &format!(", w{number} += {second} - {first}");
        printer.walked.push((access, format!("(*w{number})")));
    }
    let start = format!("for ({counter} {name} =");
    let (mut head, foot) = match (each.order, each.form) {
        (Order::Up(1), _) if !pointers.is_empty() => (
            format!(
                "if ({lower} < {upper}) {{ {pointers}{start} {lower}; {name} != {upper}; {name}++{bumps}) {{"
            ),
            "}}".to_owned(),
        ),
        (Order::Up(1), Form::Manual) => (
            format!("if ({lower} < {upper}) {{ {counter} {name} = {lower}; do {{"),
            format!("}} while (++{name} != {upper}); }}"),
        ),
        (Order::Up(step), Form::Inclusive) => (
            format!("{start} {lower}; {name} <= {upper} - 1; {name} += {step}) {{"),
            "}".to_owned(),
        ),
        (Order::Up(step), _) => {
            (format!("{start} {lower}; {name} < {upper}; {name} += {step}) {{"), "}".to_owned())
        }
        (Order::Down, form) if printer.program.counter.signed && form != Form::Shifted => {
            (format!("{start} {upper} - 1; {name} >= {lower}; {name}--) {{"), "}".to_owned())
        }
        (Order::Down, _) => {
            (format!("{start} {upper}; {name} > {lower};) {{ {name}--;"), "}".to_owned())
        }
    };
    if each.form == Form::Shifted {
        head += &format!(
            " {counter} {} = {name} - {};",
            counter_name(each.counter),
            printer.input(Input::Size(ORIGIN))
        );
    }
    if head.starts_with("for (") && !head.contains(";) {") {
        printer.shared_loop(each, [&head, &foot], |schedule| {
            let team = "#pragma omp parallel num_threads(3)\n{ await_turn();";
            [
                format!("{team}\n#pragma omp for schedule({schedule}) nowait"),
                "pass_turn(); }".into(),
            ]
        });
    } else {
        printer.nested(head, &each.body, &foot);
    }
    printer.walked.clear();
}

/// The type of an input, and its value in the caller.
fn declaration(printer: &Printer, input: Input) -> (String, String) {
    let program = printer.program;
    let counted = |value: String| {
        (counter_type(printer).to_owned(), format!("({}){value}", counter_type(printer)))
    };
    match input {
        Input::Size(size) => counted(printer.given_size(size, format!("sizes[{size}]"))),
        Input::Length(_, view, dimension) => counted(format!("v[{view}].length[{dimension}]")),
        Input::Step(_, view) => counted(format!("v[{view}].step")),
        Input::ByteStride(number, view, dimension) => {
            let array = program.array(number);
            let later = dimension + 1..=array.lengths.len();
            let lengths = joined(later, "", |it| format!(" * v[{view}].length[{it}]"));
            let size = format!("(long)sizeof({})", type_name(array.element));
            ("long".to_owned(), format!("{size} * v[{view}].step{lengths}"))
        }
        Input::Count(_, view) => ("long".to_owned(), format!("v[{view}].count")),
        Input::Coefficient => {
            let value = if program.computes_in.is_integer() { "3" } else { "0.3" };
            (
                type_name(program.computes_in).to_owned(),
                format!("({}){value}", type_name(program.computes_in)),
            )
        }
        Input::Array(number, view) => {
            let (array, view) = (program.array(number), format!("v[{view}]"));
            let name = type_name(array.element);
            let restrict = if program.exclusive && program.passing == Passing::Arguments {
                "__restrict"
            } else {
                ""
            };
            match array.layout {
                Layout::Class => (
                    format!("Matrix<{name}>"),
                    format!(
                        "Matrix<{name}>{{borrow<{name}>({view}.data, {view}.count), (size_t){view}.length[1]}}"
                    ),
                ),
                _ if is_vector(program, array) => {
                    (format!("std::vector<Vector<{name}>>"), format!("table<{name}>({view})"))
                }
                Layout::Table => (format!("{name} **"), format!("{view}.row_pointers")),
                _ => (format!("{name} *{restrict}"), format!("({name} *){view}.data")),
            }
        }
    }
}

fn is_vector(program: &Program, array: &Array) -> bool {
    program.language == Language::Cxx && matches!(array.layout, Layout::Class | Layout::Table)
}

fn uses_vectors(program: &Program) -> bool {
    program.arrays().any(|(_, array)| is_vector(program, array))
}

pub(super) fn counter_type(printer: &Printer) -> &'static str {
    match (printer.program.counter.bits, printer.program.counter.signed) {
        (16, true) => "short",
        (16, false) => "unsigned short",
        (32, true) => "int",
        (32, false) => "unsigned",
        (_, true) => "long",
        (_, false) => "unsigned long",
    }
}

fn type_name(element: Element) -> &'static str {
    match element {
        Element::F64 => "double",
        Element::F32 => "float",
        Element::Complex => "_Complex double",
        Element::I64 => "long",
        Element::I32 => "int",
        Element::U32 => "unsigned",
        Element::I16 => "short",
        Element::U8 => "unsigned char",
    }
}
