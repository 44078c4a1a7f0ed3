//! Local variables that only the message of a failure reads.
//!
//! In `assert!(i < n, "{i} is out of range")` the message takes the address of `i`, so every iteration
//! stores it. No version runs where a check would fail, and so none needs those stores.

use heddle_llvm::{Opcode, Value};

use crate::Survey;

/// The most instructions from such a store to the end of its variable's life.
const LONGEST_LIFE: usize = 256;

impl Survey {
    /// Whether `instruction` stores to such a variable, or marks its life.
    pub(crate) fn serves_a_message(&self, instruction: Value) -> bool {
        let local = match instruction.opcode() {
            Some(Opcode::Store) => instruction.operand(1).underlying_object(),
            _ if mark_of(instruction).is_some() => instruction.lifetime_object(),
            _ => return false,
        };
        local.opcode() == Some(Opcode::Alloca)
            && instruction.block().is_some_and(|block| self.returns(block))
            && self.is_only_written(local, local)
    }

    /// Whether the code that can return does nothing with `address`, a part of `local`, but store
    /// values there that do not outlive their iteration.
    fn is_only_written(&self, address: Value, local: Value) -> bool {
        let mut users = address.each_user().filter(|it| it.block().is_none_or(|b| self.returns(b)));
        users.all(|user| match user.opcode() {
            Some(Opcode::GetElementPtr) => self.is_only_written(user, local),
            Some(Opcode::Store) => user.operand(0) != address && self.dies_soon(user, local),
            _ => mark_of(user).is_some(),
        })
    }

    /// Whether each way on from `store` fails or ends the life of `local`, within the same iteration.
    fn dies_soon(&self, store: Value, local: Value) -> bool {
        let around = store.block().and_then(|block| self.loops.loop_of(block));
        let mut open = vec![store];
        for _ in 0..LONGEST_LIFE {
            let Some(at) = open.pop() else { return true };
            if mark_of(at).is_some_and(|it| it == "end") && at.lifetime_object() == local {
                continue;
            }
            if let Some(next) = at.next() {
                open.push(next);
                continue;
            }
            let ways: Vec<_> = at.successors().into_iter().filter(|&it| self.returns(it)).collect();
            let stays =
                |&it: &_| self.loops.loop_of(it) == around && self.loop_headed_by(it).is_none();
            if ways.is_empty() || !ways.iter().all(stays) {
                return false;
            }
            open.extend(ways.into_iter().filter_map(|block| block.instructions().next()));
        }
        false
    }
}

/// `start` or `end`, for a mark of a variable's life.
fn mark_of(instruction: Value) -> Option<String> {
    Some(instruction.intrinsic_name()?.strip_prefix("llvm.lifetime.")?.to_owned())
}
