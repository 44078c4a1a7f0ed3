//! Gives threads the outermost loop that they can share.

use crate::{Freedom, Loop, Tree};

pub(crate) fn share(tree: &mut Tree) {
    match tree {
        Tree::Statement(_) => {}
        Tree::Sequence(trees) => trees.iter_mut().for_each(share),
        Tree::Window(_, body) => share(body),
        Tree::Loop(outer, body) if can_share(outer, body) => {
            outer.threaded = true;
            if outer.freedom == Freedom::Ordered {
                outer.freedom = Freedom::Pipelined;
            }
        }
        // Registers and packed buffers belong to one thread.
        Tree::Loop(outer, _) if outer.is_axis() || !outer.held.is_empty() => {}
        Tree::Loop(_, body) => share(body),
    }
}

/// Whether the loop's iterations are independent enough, and each large enough, for threads.
pub(crate) fn can_share(outer: &Loop, body: &Tree) -> bool {
    let is_tile_loop = matches!(body, Tree::Loop(inner, _) if inner.step > 1 && !inner.is_axis());
    let is_free = match outer.freedom {
        Freedom::Parallel => true,
        Freedom::Pipelined => is_tile_loop,
        // A side of a register tile settles no pair, so the tile loop inside it runs all of them forwards.
        Freedom::Ordered => outer.is_axis() && is_tile_loop,
    };
    is_free && outer.packed.is_empty() && outer.held.is_empty() && body.any_loop(&|_| true)
}
