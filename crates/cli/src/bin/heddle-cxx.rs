//! `heddle c++` in one word.

mod shared;

fn main() -> std::process::ExitCode {
    shared::become_heddle()
}
