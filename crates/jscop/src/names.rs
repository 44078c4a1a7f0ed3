//! What a file calls the parts of a nest, and those parts in isl's syntax.
//!
//! Names come from the source, not from positions in Heddle's tables: an array is named after
//! its variable, and a statement after the array that it writes.

use std::collections::{BTreeMap, BTreeSet};

use heddle_scop::{
    Access, Affine, ArrayId, ParameterId, Printer, Scop, Statement, StatementId, Subscript, Type,
    Variable,
};

/// With the number and ending, a name stays within the 255 bytes that file systems allow.
const LONGEST_FUNCTION: usize = 200;

/// The file for the nest that starts at the function's loop `number`.
pub fn file_name(function: &str, number: usize) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
    let mut stem: String =
        function.chars().filter(|&c| is_safe(c)).take(LONGEST_FUNCTION).collect();
    if stem != function {
        // FNV-1a, because the standard hasher may change between releases.
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        stem += &format!("-{:016x}", function.bytes().fold(0xcbf2_9ce4_8422_2325, step));
    }
    format!("{stem}___loop{number}.jscop")
}

#[derive(Clone)]
pub(crate) struct Names {
    /// Those that bounds and subscripts use.
    pub parameters: BTreeSet<ParameterId>,
    /// Holds only the parameters, as the file names them.
    pub renamed: Scop,
    deepest: usize,
    /// Those that statements touch, with the type of the first access.
    pub arrays: BTreeMap<ArrayId, ArrayName>,
    pub statements: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct ArrayName {
    pub name: String,
    pub element: Type,
    pub rank: usize,
}

impl Names {
    pub fn new(scop: &Scop) -> Self {
        let mut taken = BTreeSet::new();
        let mut unique = |prefix: &str, name: &str| {
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let numbered = (2..).map(|number| format!("{prefix}_{name}_{number}"));
            let mut choices = [format!("{prefix}_{name}")].into_iter().chain(numbered);
            choices.find(|choice| taken.insert(choice.clone())).unwrap_or_default()
        };
        let mut names = Self {
            parameters: BTreeSet::new(),
            renamed: Scop { parameters: scop.parameters.clone(), ..Scop::default() },
            deepest: scop.statements.iter().map(Statement::depth).max().unwrap_or(0),
            arrays: BTreeMap::new(),
            statements: Vec::new(),
        };
        for statement in &scop.statements {
            let written =
                statement.writes().next().map_or("call", |access| &scop[access.array].name);
            names.statements.push(unique("Stmt", written));
            let positions =
                statement.accesses().flat_map(|access| &access.subscripts).filter_map(position);
            for (variable, _) in statement.domain.iter().chain(positions).flat_map(Affine::terms) {
                if let Variable::Parameter(id) = variable
                    && names.parameters.insert(id)
                {
                    names.renamed[id].name = unique("p", &scop[id].name);
                }
            }
            for (access, element) in typed_accesses(statement) {
                let (array, rank) = (access.array, access.subscripts.len());
                let name =
                    || ArrayName { name: unique("MemRef", &scop[array].name), element, rank };
                names.arrays.entry(array).or_insert_with(name);
            }
        }
        names
    }

    pub fn parameter_names(&self) -> Vec<&str> {
        self.parameters.iter().map(|&id| self.renamed[id].name.as_str()).collect()
    }

    pub fn context(&self, scop: &Scop) -> String {
        self.braces(self.conditions(self.known(scop)).trim_start())
    }

    pub fn domain(&self, scop: &Scop, id: StatementId) -> String {
        self.braces(&(self.instance(scop, id) + &self.conditions(scop[id].domain.iter())))
    }

    /// The domain, for the parameters that the guard admits.
    pub fn admitted_domain(&self, scop: &Scop, id: StatementId) -> String {
        let constraints = scop[id].domain.iter().chain(self.known(scop));
        self.braces(&(self.instance(scop, id) + &self.conditions(constraints)))
    }

    /// All values of the statement's counters, for the parameters that the guard admits.
    pub fn admitted_space(&self, scop: &Scop, id: StatementId) -> String {
        self.braces(&(self.instance(scop, id) + &self.conditions(self.known(scop))))
    }

    pub fn schedule(&self, scop: &Scop, id: StatementId, time: &[Affine]) -> String {
        let time: Vec<String> = time.iter().map(|row| self.affine(row)).collect();
        self.braces(&format!("{} -> [{}]", self.instance(scop, id), time.join(", ")))
    }

    /// A computed subscript may be anything.
    pub fn access(&self, scop: &Scop, id: StatementId, access: &Access) -> String {
        let subscripts =
            access.subscripts.iter().enumerate().map(|(index, subscript)| match subscript {
                Subscript::Affine(position) => self.affine(position),
                Subscript::Modulo(position, modulus) => {
                    format!("({}) mod {modulus}", self.affine(position))
                }
                Subscript::Computed { .. } => format!("o{index}"),
            });
        let (array, subscripts) =
            (&self.arrays[&access.array].name, subscripts.collect::<Vec<_>>());
        self.braces(&format!("{} -> {array}[{}]", self.instance(scop, id), subscripts.join(", ")))
    }

    fn known<'a>(&'a self, scop: &'a Scop) -> impl Iterator<Item = &'a Affine> {
        let is_named =
            |variable| matches!(variable, Variable::Parameter(id) if self.parameters.contains(&id));
        scop.context
            .iter()
            .filter(move |constraint| constraint.terms().all(|term| is_named(term.0)))
    }

    fn instance(&self, scop: &Scop, id: StatementId) -> String {
        let counters: Vec<String> =
            (0..scop[id].depth()).map(|depth| format!("i{depth}")).collect();
        format!("{}[{}]", self.statements[id.0], counters.join(", "))
    }

    fn braces(&self, body: &str) -> String {
        let body = if body.is_empty() { ":" } else { body };
        format!("[{}] -> {{ {body} }}", self.parameter_names().join(", "))
    }

    fn conditions<'a>(&self, constraints: impl Iterator<Item = &'a Affine>) -> String {
        let all: Vec<String> = constraints.map(|c| self.printer().constraint(c)).collect();
        if all.is_empty() { String::new() } else { format!(" : {}", all.join(" and ")) }
    }

    fn affine(&self, function: &Affine) -> String {
        self.printer().affine(function)
    }

    fn printer(&self) -> Printer<'_> {
        self.renamed.printer_with((0..self.deepest).map(|depth| format!("i{depth}")).collect())
    }
}

/// The reads and then the writes, each with the type of its value.
pub(crate) fn typed_accesses(statement: &Statement) -> impl Iterator<Item = (&Access, Type)> {
    let writes = statement.stores.iter().map(|store| (store.value, &store.access));
    statement.reads().chain(writes).map(|(value, access)| (access, statement.values[value].ty))
}

/// A statement as pseudo-code, for the reader of a file.
pub(crate) fn text_of(scop: &Scop, id: StatementId) -> String {
    let counters = (0..scop[id].depth()).map(|depth| format!("i{depth}")).collect();
    scop.printer_with(counters).statement(&scop[id])
}

/// LLVM's name for a type.
pub(crate) fn type_name(ty: Type) -> String {
    match ty {
        Type::BOOL => "i1".to_string(),
        Type::Pointer => "ptr".to_string(),
        other => other.to_string(),
    }
}

fn position(subscript: &Subscript) -> Option<&Affine> {
    match subscript {
        Subscript::Affine(position) | Subscript::Modulo(position, _) => Some(position),
        Subscript::Computed { .. } => None,
    }
}
