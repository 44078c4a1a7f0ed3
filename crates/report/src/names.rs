//! Names as their authors wrote them, and which files are the user's own.

use cpp_demangle::{DemangleOptions, Symbol};

/// Parts of the paths where compilers keep their own libraries' sources.
const LIBRARY_FOLDERS: [&str; 6] =
    ["/rustc/", "/rust/deps/", "/rustlib/src/", "/include/c++/", "/usr/include/", CYTHON_LIBRARY];

/// Stands for the folder of the code that Cython copies into each module.
pub const CYTHON_LIBRARY: &str = "/Cython/Utility/";

/// The same for the packages that cargo, pip, CMake, Conan and vcpkg fetch, or `make install` copies.
const PACKAGE_FOLDERS: [&str; 8] = [
    "/registry/src/",
    "/git/checkouts/",
    "/site-packages/",
    "/dist-packages/",
    "/_deps/",
    "/.conan2/",
    "/vcpkg_installed/",
    "/usr/local/include/",
];

/// Whether a source file belongs to a standard library, to the system or to an installed package.
pub fn is_dependency_file(path: &str) -> bool {
    is_library_file(path) || PACKAGE_FOLDERS.iter().any(|folder| path.contains(folder))
}

/// Whether a source file belongs to a standard library or to the system.
pub fn is_library_file(path: &str) -> bool {
    LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder))
}

/// Demangles a name of Rust, C++ or Fortran, and leaves any other as it is.
pub fn demangle(name: &str) -> String {
    let name = without_outlining(name);
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    cxx(name).or_else(|| fortran(name)).unwrap_or_else(|| name.to_owned())
}

/// The function that an OpenMP region was written in, given the name of the one made from it.
pub fn without_outlining(name: &str) -> &str {
    let end = [".omp_outlined", "..omp_par"].iter().filter_map(|mark| name.find(mark)).min();
    &name[..end.filter(|&end| end > 0).unwrap_or(name.len())]
}

fn cxx(name: &str) -> Option<String> {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    name.starts_with("_Z").then_some(())?;
    let options = DemangleOptions::new().no_params().no_return_type();
    Symbol::new(name).ok()?.demangle_with_options(&options).ok()
}

/// flang puts a capital before each scope of a lower-case name: `_QMgridPrelax`.
fn fortran(name: &str) -> Option<String> {
    let scopes = name.strip_prefix("_Q")?.split(|letter: char| letter.is_ascii_uppercase());
    Some(scopes.filter(|scope| !scope.is_empty()).collect::<Vec<_>>().join("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_gets_its_own_spelling() {
        for (mangled, plain) in [
            ("f", "f"),
            ("_ZN4blas4gemmIfEEvPT_i", "blas::gemm<float>"),
            ("_ZN5crate6kernel17h0123456789abcdefE", "crate::kernel"),
            ("_QMgridPrelax", "grid::relax"),
            ("_QQmain", "main"),
            ("_Z4stepPd.omp_outlined_debug__.3", "step"),
            ("_QMgridPrelax..omp_par.1", "grid::relax"),
        ] {
            assert_eq!(demangle(mangled), plain);
        }
    }
}
