//! What a statement computes: a graph of scalar operations with LLVM's meanings.
//!
//! Integer arithmetic wraps. An oversized shift or conversion gives poison, as in LLVM, so
//! conditions combine through `Select` and never through `And` or `Or` if one may be poison.

use std::collections::BTreeSet;
use std::ops::Index;

use crate::{Access, Affine, FunctionId, InputId, ValueId};

/// The nodes of one statement. Operands come before their users, and equal nodes are one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    nodes: Vec<Node>,
}

/// One operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// What it does.
    pub operation: Operation,
    /// To what.
    pub operands: Vec<ValueId>,
    /// The type of its result.
    pub ty: Type,
    /// The freedoms that the user's flags grant it.
    pub fast_math: FastMath,
    /// For a read, a call, an integer division or an operation [with a domain](Operation::has_domain):
    /// it may run only where this truth value holds, and its result is unspecified elsewhere.
    pub when: Option<ValueId>,
}

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// An integer of 1, 8, 16, 32 or 64 bits.
    Integer(u32),
    /// IEEE binary32.
    Float,
    /// IEEE binary64.
    Double,
    /// A 64-bit pointer in the default address space.
    Pointer,
}

/// LLVM's fast-math flags, in the bits of its C interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FastMath(pub u32);

/// What a node does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// These bits, zero-extended.
    Constant(u64),
    /// A value from before the nest.
    Input(InputId),
    /// An affine function of counters and parameters, truncated to the node's integer type.
    Index(Affine),
    /// The element's value before this instance stores anything.
    Read(Access),
    /// Arithmetic on two operands.
    Binary(Binary),
    /// Floating-point negation.
    Negate,
    /// A comparison of two operands.
    Compare(Comparison),
    /// A conversion to the node's type.
    Cast(Cast),
    /// The second operand where the first holds, and otherwise the third.
    Select,
    /// Any fixed value in place of poison.
    Freeze,
    /// An LLVM intrinsic such as `llvm.fmuladd`, named without a type suffix, that is
    /// overloaded on its result alone and works on each lane of a vector. Only the flag that
    /// ends `llvm.abs`, `llvm.ctlz` and `llvm.cttz` is left out, and taken to be false.
    Intrinsic(String),
    /// A call with the operands as arguments.
    Call {
        /// The callee.
        function: FunctionId,
        /// The member of a returned pair, such as a complex number. Nodes that differ only
        /// here stand for one call.
        member: Option<u32>,
        /// Whether `when` hardly ever holds, as for the `errno` path of a square root.
        rare: bool,
    },
}

/// LLVM's binary operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the LLVM instruction of that name")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

/// LLVM's predicates: those of `icmp`, then those of `fcmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the LLVM predicate of that name")]
pub enum Comparison {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
    FOeq,
    FOne,
    FOlt,
    FOle,
    FOgt,
    FOge,
    FOrd,
    FUeq,
    FUne,
    FUlt,
    FUle,
    FUgt,
    FUge,
    FUno,
}

/// LLVM's conversions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the LLVM instruction of that name")]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToSi,
    FpToUi,
    SiToFp,
    UiToFp,
    Bitcast,
    /// `llvm.fptosi.sat`, which Rust's `as` uses.
    FpToSiSaturating,
    /// `llvm.fptoui.sat`.
    FpToUiSaturating,
}

impl Values {
    /// Adds `node`, or finds its twin.
    pub fn add(&mut self, node: Node) -> ValueId {
        ValueId(self.nodes.iter().position(|known| *known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        }))
    }

    /// Adds every node of `other`, and returns the id that each has here. So what two statements
    /// both compute gets one id.
    pub fn absorb(&mut self, other: &Values) -> Vec<ValueId> {
        let mut ids: Vec<ValueId> = Vec::new();
        for mut node in other.nodes.iter().cloned() {
            node.operands.iter_mut().chain(&mut node.when).for_each(|id| *id = ids[id.0]);
            if let Operation::Read(access) = &mut node.operation {
                *access = access.renumbered(&ids);
            }
            ids.push(self.add(node));
        }
        ids
    }

    /// The nodes, operands first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ValueId, &Node)> + ExactSizeIterator {
        self.nodes.iter().enumerate().map(|(index, node)| (ValueId(index), node))
    }

    /// `root` and every node that it needs.
    pub fn closure(&self, root: ValueId) -> BTreeSet<ValueId> {
        let mut needed = BTreeSet::from([root]);
        for (id, node) in self.iter().rev() {
            if needed.contains(&id) {
                needed.extend(node.inputs());
            }
        }
        needed
    }

    /// The same graph, with the same ids, after `change` to every affine function in it.
    pub fn map_affine(&self, change: &impl Fn(&Affine) -> Affine) -> Values {
        let nodes = self.nodes.iter().map(|node| {
            let operation = match &node.operation {
                Operation::Index(position) => Operation::Index(change(position)),
                Operation::Read(access) => Operation::Read(access.map_affine(change)),
                other => other.clone(),
            };
            Node { operation, ..node.clone() }
        });
        Values { nodes: nodes.collect() }
    }
}

impl Index<ValueId> for Values {
    type Output = Node;
    fn index(&self, id: ValueId) -> &Node {
        &self.nodes[id.0]
    }
}

impl Operation {
    /// Whether it raises a floating-point exception on some ordinary numbers, such as a divisor of
    /// zero. Sources test for those first.
    pub fn has_domain(&self) -> bool {
        match self {
            Self::Binary(operator) => matches!(operator, Binary::FDiv | Binary::FRem),
            Self::Cast(cast) => matches!(cast, Cast::FpToSi | Cast::FpToUi),
            Self::Intrinsic(name) => {
                ["llvm.sqrt", "llvm.log", "llvm.pow"].iter().any(|start| name.starts_with(start))
            }
            _ => false,
        }
    }
}

impl Node {
    /// An unconditional node with no fast-math flags.
    pub fn new(operation: Operation, operands: &[ValueId], ty: Type) -> Self {
        Self { operation, operands: operands.to_vec(), ty, fast_math: FastMath(0), when: None }
    }

    /// Every value that it needs: operands, its condition and computed subscripts.
    pub fn inputs(&self) -> impl Iterator<Item = ValueId> + '_ {
        let access = match &self.operation {
            Operation::Read(access) => Some(access),
            _ => None,
        };
        let subscripts = access.into_iter().flat_map(Access::computed_subscripts);
        self.operands.iter().copied().chain(self.when).chain(subscripts)
    }
}

impl Type {
    /// A truth value.
    pub const BOOL: Type = Type::Integer(1);
    /// A counter, parameter or subscript.
    pub const INDEX: Type = Type::Integer(64);

    /// Its size in memory.
    pub fn bytes(self) -> i64 {
        match self {
            Type::Integer(bits) => i64::from(bits.div_ceil(8)),
            Type::Float => 4,
            Type::Double | Type::Pointer => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_floating(self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }
}

impl FastMath {
    /// Whether the operation may be reassociated.
    pub fn allows_reassociation(self) -> bool {
        self.0 & 1 != 0
    }

    /// Whether a NaN would be poison.
    pub fn excludes_nans(self) -> bool {
        self.0 & 2 != 0
    }

    /// Whether an infinity would be poison.
    pub fn excludes_infinities(self) -> bool {
        self.0 & 4 != 0
    }
}
