//! Calls of scalar functions from vector code.

use heddle_scop::{FastMath, FunctionId};

use crate::builder::Builder;
use crate::program::{Operation, Type, Value};

pub(super) struct Call<'a> {
    pub builder: &'a Builder,
    pub function: FunctionId,
    /// An operand that is the same in all lanes is passed as it is, so a constant stays one.
    pub operands: &'a [Value],
    /// The type of each member of the result.
    pub members: Vec<Type>,
    pub width: i64,
}

impl Call<'_> {
    /// The members of the result in the `active` lanes, which may be all.
    pub fn make(&self, active: Option<Value>, is_rare: bool) -> Vec<Value> {
        let builder = self.builder;
        let is_uniform = !self.operands.iter().any(|operand| operand.is_vector());
        match active {
            None if is_uniform => self.in_lane(Value::int(0)),
            None => {
                let lanes: Vec<_> =
                    (0..self.width).map(|it| self.in_lane(Value::int(it))).collect();
                let member = |m| {
                    builder.vector_of(&lanes.iter().map(|it: &Vec<_>| it[m]).collect::<Vec<_>>())
                };
                (0..self.members.len()).map(member).collect()
            }
            Some(active) => builder.values_if(builder.any(active), is_rare, || {
                if is_uniform { self.in_lane(Value::int(0)) } else { self.lane_by_lane(active) }
            }),
        }
    }

    /// Calls in a loop over the active lanes, which keeps this slow path small.
    fn lane_by_lane(&self, active: Value) -> Vec<Value> {
        let builder = self.builder;
        let empty =
            |member: &Type| builder.variable_with(Type::vector(member.scalar, self.width).zero());
        let results: Vec<_> = self.members.iter().map(empty).collect();
        builder.rolled(Value::int(0), Value::int(self.width - 1), |lane| {
            builder.when(builder.lane(active, lane), || {
                for (&result, member) in results.iter().zip(self.in_lane(lane)) {
                    builder.write(result, builder.insert(builder.read(result), member, lane));
                }
            });
        });
        results.into_iter().map(|result| builder.read(result)).collect()
    }

    fn in_lane(&self, lane: Value) -> Vec<Value> {
        let arguments: Vec<_> =
            self.operands.iter().map(|&it| self.builder.lane(it, lane)).collect();
        let call = Operation::Call(self.function);
        self.builder.define_all(call, &arguments, &self.members, FastMath(0)).to_vec()
    }
}
