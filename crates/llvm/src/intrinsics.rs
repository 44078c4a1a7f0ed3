//! Kinds of intrinsics that several passes tell apart.

use crate::Value;

const HINTS: &str = "assume experimental.noalias.scope.decl lifetime.start lifetime.end prefetch";
const ELEMENTWISE: &str = "\
    abs bitreverse bswap ceil copysign ctlz ctpop cttz fabs floor fma fmuladd fptosi.sat \
    fptoui.sat fshl fshr maximum maximumnum maxnum minimum minimumnum minnum nearbyint rint \
    round roundeven sadd.sat smax smin sqrt ssub.sat trunc uadd.sat umax umin usub.sat";

impl Value {
    /// Whether it is a call that only tells the optimizer something.
    pub fn is_hint(self) -> bool {
        self.is_intrinsic_among(HINTS)
    }

    /// Whether it calls an intrinsic whose vector form gives each lane the same bits.
    pub fn is_elementwise_intrinsic(self) -> bool {
        self.is_intrinsic_among(ELEMENTWISE)
    }

    /// Whether it calls one of the intrinsics in `names`, which has spaces and no `llvm.`.
    pub fn is_intrinsic_among(self, names: &str) -> bool {
        let is_listed = |name: &str| names.split_whitespace().any(|listed| listed == name);
        self.intrinsic_name().is_some_and(|name| is_listed(name.trim_start_matches("llvm.")))
    }
}
