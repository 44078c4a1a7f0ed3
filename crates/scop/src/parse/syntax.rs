//! From text to a syntax tree.

use super::ParseError;
use crate::Type;

#[derive(Clone, Debug)]
pub enum Expression {
    Number(String),
    /// A name with its subscripts.
    Element(String, Vec<Expression>),
    Call(String, Vec<Expression>),
    /// An operator with one, two or three operands.
    Operator(&'static str, Vec<Expression>),
}

pub struct Item {
    pub line: u32,
    pub kind: ItemKind,
}

pub enum ItemKind {
    /// Each name comes with its extents.
    Declare {
        storage: &'static str,
        ty: Type,
        names: Vec<Expression>,
    },
    Assume(Expression),
    Reassociate,
    For {
        counter: String,
        lower: Option<Expression>,
        upper: Option<Expression>,
        body: Vec<Item>,
    },
    If {
        condition: Expression,
        then: Vec<Item>,
        otherwise: Vec<Item>,
    },
    Assign {
        targets: Vec<Expression>,
        values: Vec<Expression>,
    },
}

/// Longer signs come before their prefixes.
const SIGNS: [&str; 35] = [
    "..", "+=", "-=", "*=", "/=", "<=", ">=", "==", "!=", "&&", "||", "<<", ">>", "+", "-", "*",
    "/", "%", "<", ">", "=", "&", "|", "^", "!", "?", ":", ",", ";", "(", ")", "[", "]", "{", "}",
];

/// Binary operators, loosest first.
const LEVELS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["<=", ">=", "==", "!=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn parse(text: &str) -> Result<Vec<Item>, ParseError> {
    let mut parser = Parser { tokens: tokenize(text)?, next: 0 };
    let mut items = Vec::new();
    while !parser.peek().is_empty() {
        items.push(parser.item()?);
    }
    Ok(items)
}

pub fn type_named(name: &str) -> Option<Type> {
    let types = [1, 8, 16, 32, 64].map(Type::Integer).into_iter();
    types.chain([Type::Float, Type::Double]).find(|ty| ty.to_string() == name)
}

fn tokenize(text: &str) -> Result<Vec<(&str, u32)>, ParseError> {
    let mut tokens = Vec::new();
    for (source, line) in text.lines().zip(1..) {
        let mut rest = source.split("//").next().unwrap_or_default().trim_start();
        while !rest.is_empty() {
            let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
            let word = rest.split(|c| !in_word(c)).next().and_then(|word| word.split("..").next());
            let sign = || SIGNS.into_iter().find(|sign| rest.starts_with(sign));
            let Some(token) = word.filter(|word| !word.is_empty()).or_else(sign) else {
                return Err(ParseError { line, message: format!("cannot read `{rest}`") });
            };
            tokens.push((token, line));
            rest = rest[token.len()..].trim_start();
        }
    }
    Ok(tokens)
}

struct Parser<'a> {
    tokens: Vec<(&'a str, u32)>,
    next: usize,
}

impl<'a> Parser<'a> {
    fn item(&mut self) -> Result<Item, ParseError> {
        let line = self.line();
        let kind = if self.eat("for") {
            let counter = self.name()?;
            self.expect("in")?;
            let lower = (self.peek() != "..").then(|| self.expression()).transpose()?;
            self.expect("..")?;
            let upper = (self.peek() != "{").then(|| self.expression()).transpose()?;
            ItemKind::For { counter, lower, upper, body: self.block()? }
        } else if self.eat("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            let otherwise = if self.eat("else") { self.block()? } else { Vec::new() };
            ItemKind::If { condition, then, otherwise }
        } else {
            let kind = self.simple_item()?;
            if !matches!(self.peek(), "}" | "") {
                self.expect(";")?;
            }
            kind
        };
        Ok(Item { line, kind })
    }

    fn simple_item(&mut self) -> Result<ItemKind, ParseError> {
        if self.eat("assume") {
            return Ok(ItemKind::Assume(self.expression()?));
        }
        if self.eat("reassociate") {
            return Ok(ItemKind::Reassociate);
        }
        let storage = self.eat_any(&["const", "local", "rows", "alternating", "effect"]);
        if let Some(ty) = type_named(self.peek()) {
            self.next += 1;
            return Ok(ItemKind::Declare {
                storage: storage.unwrap_or(""),
                ty,
                names: self.list()?,
            });
        }
        if storage.is_some() {
            return Err(self.expected("a type"));
        }
        let targets = self.list()?;
        if let Some(sign) = self.eat_any(&["+=", "-=", "*=", "/="]) {
            let pairs = targets.iter().cloned().zip(self.list()?);
            let values =
                pairs.map(|(old, value)| Expression::Operator(&sign[..1], vec![old, value]));
            return Ok(ItemKind::Assign { values: values.collect(), targets });
        }
        self.expect("=")?;
        Ok(ItemKind::Assign { targets, values: self.list()? })
    }

    fn block(&mut self) -> Result<Vec<Item>, ParseError> {
        if !self.eat("{") {
            return Ok(vec![self.item()?]);
        }
        let mut items = Vec::new();
        while !self.eat("}") {
            items.push(self.item()?);
        }
        Ok(items)
    }

    fn list(&mut self) -> Result<Vec<Expression>, ParseError> {
        let mut list = vec![self.expression()?];
        while self.eat(",") {
            list.push(self.expression()?);
        }
        Ok(list)
    }

    fn expression(&mut self) -> Result<Expression, ParseError> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.expression()?;
        self.expect(":")?;
        Ok(Expression::Operator("?", vec![condition, then, self.expression()?]))
    }

    fn binary(&mut self, level: usize) -> Result<Expression, ParseError> {
        let Some(signs) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(sign) = self.eat_any(signs) {
            left = Expression::Operator(sign, vec![left, self.binary(level + 1)?]);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression, ParseError> {
        if let Some(sign) = self.eat_any(&["-", "!"]) {
            return Ok(Expression::Operator(sign, vec![self.unary()?]));
        }
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.peek().starts_with(|c: char| c.is_ascii_digit()) {
            self.next += 1;
            return Ok(Expression::Number(self.tokens[self.next - 1].0.to_string()));
        }
        let name = self.name()?;
        if self.eat("(") {
            let arguments = self.list()?;
            self.expect(")")?;
            return Ok(Expression::Call(name, arguments));
        }
        let mut subscripts = Vec::new();
        while self.eat("[") {
            let unknown_extent = Expression::Element(String::new(), Vec::new());
            subscripts.push(if self.peek() == "]" { unknown_extent } else { self.expression()? });
            self.expect("]")?;
        }
        Ok(Expression::Element(name, subscripts))
    }

    fn name(&mut self) -> Result<String, ParseError> {
        let token = self.peek();
        if !token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.expected("a name"));
        }
        self.next += 1;
        Ok(token.to_string())
    }

    /// The next token, or nothing at the end.
    fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.0)
    }

    fn line(&self) -> u32 {
        self.tokens.get(self.next).or(self.tokens.last()).map_or(1, |token| token.1)
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    fn expect(&mut self, token: &str) -> Result<(), ParseError> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> ParseError {
        ParseError {
            line: self.line(),
            message: format!("expected {what} before `{}`", self.peek()),
        }
    }
}
