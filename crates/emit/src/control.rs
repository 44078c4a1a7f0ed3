//! Branches and counted loops. What is known to be in memory does not survive a join.

use heddle_llvm::{IntPredicate, Value};

use crate::generator::Generator;

/// The weights of a branch that is almost never taken, and of its other side.
const RARELY: [u32; 2] = [1, 2000];

impl Generator<'_> {
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.either(condition, body, |_| {});
    }

    pub fn either(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        if condition == self.truth(true) {
            return then(self);
        }
        let [yes, no, join] = ["then", "else", "join"].map(|name| self.function.append_block(name));
        self.builder.cond_br(condition, yes, no);
        let known = self.known.clone();
        self.builder.move_to_end(yes);
        then(self);
        self.builder.br(join);
        let mut survivors = std::mem::replace(&mut self.known, known);
        self.builder.move_to_end(no);
        otherwise(self);
        self.builder.br(join);
        self.builder.move_to_end(join);
        survivors.retain(|entry| self.known.contains(entry));
        self.known = survivors;
    }

    /// The values that `compute` gives where `condition` holds, and zeros elsewhere. It may
    /// neither store nor remember what it loads.
    pub fn values_if(
        &mut self,
        condition: Value,
        is_rare: bool,
        compute: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let before = self.builder.block();
        let [yes, join] = ["then", "join"].map(|name| self.function.append_block(name));
        let branch = self.builder.cond_br(condition, yes, join);
        if is_rare {
            branch.with_weights(RARELY);
        }
        self.builder.move_to_end(yes);
        let known = self.known.clone();
        let values = compute(self);
        self.known = known;
        let after = self.builder.block();
        self.builder.br(join);
        self.builder.move_to_end(join);
        let merge = |value: Value| {
            let phi = self.builder.phi(value.ty());
            phi.add_incoming(value, after);
            phi.add_incoming(value.ty().null(), before);
            phi
        };
        values.into_iter().map(merge).collect()
    }

    /// A loop from `first` to `last`, both included. Returns its back edge.
    pub fn count(
        &mut self,
        first: Value,
        last: Value,
        body: impl FnOnce(&mut Self, Value),
    ) -> Value {
        let before = self.builder.block();
        let [header, exit] = ["loop", "done"].map(|name| self.function.append_block(name));
        self.builder.cond_br(self.at_most(first, last), header, exit);
        self.builder.move_to_end(header);
        let counter = self.builder.phi(first.ty());
        counter.add_incoming(first, before);
        let location = self.builder.location();
        self.known.clear();
        body(self, counter);
        self.known.clear();
        self.builder.set_location(location);
        counter.add_incoming(self.plus(counter, 1), self.builder.block());
        let continues = self.builder.icmp(IntPredicate::Slt, counter, last);
        let latch = self.builder.cond_br(continues, header, exit);
        self.builder.move_to_end(exit);
        latch
    }

    /// Runs `body` while `test` holds.
    pub fn repeat<T>(
        &mut self,
        test: impl FnOnce(&mut Self) -> (Value, T),
        body: impl FnOnce(&mut Self, T),
    ) {
        let [header, inside, exit] =
            ["test", "again", "done"].map(|n| self.function.append_block(n));
        self.builder.br(header);
        self.builder.move_to_end(header);
        self.known.clear();
        let (continues, found) = test(self);
        self.builder.cond_br(continues, inside, exit);
        self.builder.move_to_end(inside);
        body(self, found);
        self.builder.br(header);
        self.builder.move_to_end(exit);
        self.known.clear();
    }
}
