//! The file as JSON, with its sets and relations still as text.

use heddle_isl::{Context, Error, Relation};
use serde::{Deserialize, Serialize};

use crate::{At, Problem, Refusal, require};

/// The version that exports carry. Polly's files carry none.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// The most bytes in a file.
pub const LARGEST_FILE: usize = 1 << 20;

/// isl parses by recursion, on the compiler's stack.
const LONGEST_TEXT: usize = 8 << 10;
const DEEPEST_NESTING: usize = 32;

/// The isl operations that reading a file, or applying it, may spend.
pub(crate) const BUDGET: u64 = 10_000_000;

/// A JSCoP file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) format_version: Option<u32>,
    #[serde(default)]
    pub(crate) name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) location: Option<String>,
    pub(crate) context: String,
    #[serde(default)]
    pub(crate) arrays: Vec<ArrayEntry>,
    pub(crate) statements: Vec<StatementEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ArrayEntry {
    pub name: String,
    /// Polly writes strings; people also write numbers.
    pub sizes: Vec<serde_json::Value>,
    #[serde(rename = "type")]
    pub element: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StatementEntry {
    #[serde(default)]
    pub name: String,
    /// Pseudo-code, for the reader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    pub schedule: String,
    pub accesses: Vec<AccessEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AccessEntry {
    #[serde(default)]
    pub kind: String,
    pub relation: String,
}

impl ArrayEntry {
    /// None for a size such as `*` or `%n`.
    pub fn numeric_sizes(&self) -> impl Iterator<Item = Option<i64>> {
        self.sizes.iter().map(|size| size.as_i64().or_else(|| size.as_str()?.trim().parse().ok()))
    }
}

/// What is read first, so that a later format is named as such whatever else it changes.
#[derive(Deserialize)]
struct Header {
    format_version: Option<u32>,
}

impl Document {
    /// Reads a file, and checks the syntax of every set and relation in it.
    pub fn parse(isl: &Context, text: &str) -> Result<Self, Refusal> {
        let too_large = || format!("it is larger than {LARGEST_FILE} bytes");
        require(text.len() <= LARGEST_FILE, too_large).at("the file")?;
        let text = text.trim_start_matches('\u{feff}');
        let version = from_json::<Header>(text)?.format_version.unwrap_or(FORMAT_VERSION);
        let unknown = || format!("it is {version}, and this release reads {FORMAT_VERSION}");
        require(version == FORMAT_VERSION, unknown).at("format_version")?;
        let document: Self = from_json(text)?;
        isl.start_phase(BUDGET);
        parse_set(isl, &document.context).at("context")?;
        for (index, statement) in document.statements.iter().enumerate() {
            let field = format!("statements[{index}]");
            if let Some(domain) = &statement.domain {
                parse_set(isl, domain).at(&format!("{field}.domain"))?;
            }
            parse_relation(isl, &statement.schedule).at(&format!("{field}.schedule"))?;
            for (index, access) in statement.accesses.iter().enumerate() {
                parse_relation(isl, &access.relation)
                    .at(&format!("{field}.accesses[{index}].relation"))?;
            }
        }
        Ok(document)
    }

    /// The text of the file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a document has only string keys") + "\n"
    }
}

fn from_json<T: for<'de> Deserialize<'de>>(text: &str) -> Result<T, Refusal> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let field = match error.path().to_string().trim_end_matches(['.', '?']) {
            "" => "the file".to_string(),
            path => path.to_string(),
        };
        Refusal { field, problem: error.into_inner().to_string() }
    })?;
    json.end().at("the file")?;
    Ok(value)
}

pub(crate) fn parse_set<'a>(isl: &'a Context, text: &str) -> Result<Relation<'a>, Problem> {
    check_limits(text)?;
    Relation::parse_set(isl, text).map_err(|error| syntax_problem(error, "set", text))
}

pub(crate) fn parse_relation<'a>(isl: &'a Context, text: &str) -> Result<Relation<'a>, Problem> {
    check_limits(text)?;
    Relation::parse(isl, text).map_err(|error| syntax_problem(error, "relation", text))
}

fn syntax_problem(error: Error, kind: &str, text: &str) -> Problem {
    match error {
        Error::BudgetSpent => format!("the {kind} is too intricate to read"),
        Error::Failed => format!("{text:?} is not a {kind} in isl's syntax"),
    }
}

fn check_limits(text: &str) -> Result<(), Problem> {
    require(text.len() <= LONGEST_TEXT, || format!("it is longer than {LONGEST_TEXT} bytes"))?;
    // No count of operations bounds the time of one huge power.
    require(!text.contains('^'), || "powers are not supported; write the number out".into())?;
    // isl stops at the first closing brace, and would drop the rest unseen.
    let rest = text.split_once('}').map_or("", |(_, rest)| rest.trim());
    require(rest.is_empty(), || format!("{rest:?} follows the closing brace"))?;
    let mut depth = 0_usize;
    for character in text.chars() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => continue,
        }
        require(depth <= DEEPEST_NESTING, || {
            format!("brackets nest deeper than {DEEPEST_NESTING}")
        })?;
    }
    Ok(())
}
