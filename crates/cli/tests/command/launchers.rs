//! ccache, sccache and distcc never give an object that was compiled for other options.

use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use crate::*;

/// A server of the test's own, on a free loopback port.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(scratch: &Scratch, line: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let process = scratch.shell(line).env("PORT", port.to_string()).spawn().unwrap();
        let mut server = Self { process, port };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(server.process.try_wait().unwrap().is_none(), "`{line}` ended");
            sleep(Duration::from_millis(20));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Compiles under two settings, twice each; every object must be that of a direct compilation.
#[track_caller]
fn assert_objects_follow_options(scratch: &Scratch, compiler: &str) {
    scratch.write("kernel.c", KERNEL);
    // Caches distrust a file that was written a moment ago.
    scratch.ok("touch -d yesterday kernel.c");
    let settings = [("", "fast.o"), ("--skip 'a b' --skip kernel", "skipped.o")];
    for (options, object) in settings {
        scratch.ok(&format!("heddle {options} cc -O2 -c kernel.c -o {object}"));
    }
    assert_ne!(scratch.read("fast.o"), scratch.read("skipped.o"));
    for (options, object) in settings.repeat(2) {
        scratch.ok(&format!(
            "export HEDDLE_OPTIONS=\"{options}\"
             {compiler} -O2 -Werror -c kernel.c -o kernel.o; cmp kernel.o {object}; rm kernel.o"
        ));
    }
}

#[test]
fn ccache() {
    let cache = "CCACHE_DIR=$PWD/ccache CCACHE_SLOPPINESS=include_file_ctime";
    for (compiler, hits) in [
        ("HEDDLE_LAUNCHER=ccache heddle cc", "direct_cache_hit"),
        ("ccache heddle-cc", "preprocessed_cache_hit"),
        ("ccache heddle cc", "preprocessed_cache_hit"),
    ] {
        let scratch = Scratch::new();
        assert_objects_follow_options(&scratch, &format!("{cache} {compiler}"));
        let statistics = scratch.ok(&format!("{cache} ccache --print-stats")).stdout;
        assert_has(&statistics, "\ncache_miss\t2\n");
        assert_has(&statistics, &format!("\n{hits}\t2\n"));

        let saving = format!("HEDDLE_OPTIONS=--save-verdicts=saved {cache} {compiler}");
        scratch.ok(&format!("{saving} -O2 -c kernel.c; rm -r saved; ").repeat(2));
    }
}

#[test]
fn a_sloppy_ccache() {
    let sloppiness = "time_macros,pch_defines,include_file_ctime,include_file_mtime,\
                      file_stat_matches,file_stat_matches_ctime,system_headers";
    let cache = format!("CCACHE_DIR=$PWD/ccache CCACHE_SLOPPINESS={sloppiness}");
    let scratch = Scratch::new();
    assert_objects_follow_options(&scratch, &format!("{cache} ccache heddle-cc"));
    assert_has(&scratch.ok(&format!("{cache} ccache --print-stats")).stdout, "\ncache_miss\t2\n");
}

#[test]
fn sccache() {
    let scratch = crate::cargo::project("fn main() { app::check() }");
    scratch.write("src/lib.rs", RUST.replace("fn main", "pub fn check"));
    let server = Server::start(
        &scratch,
        "SCCACHE_DIR=$PWD/sccache SCCACHE_SERVER_PORT=$PORT SCCACHE_START_SERVER=1 \
         SCCACHE_NO_DAEMON=1 exec sccache",
    );
    let port = format!("SCCACHE_SERVER_PORT={}", server.port);
    for compiler in ["HEDDLE_LAUNCHER=sccache heddle cc", "sccache heddle-cc"] {
        assert_objects_follow_options(&scratch, &format!("{port} {compiler}"));
    }

    for (options, fast_runs) in [("", 0), (COUNTED, 1), (COUNTED, 1)] {
        let line =
            format!("rm -rf target; {port} RUSTC_WRAPPER=sccache heddle {options} cargo run -r");
        assert_eq!(scratch.fast_runs(&line), fast_runs);
    }
    let statistics = scratch.ok(&format!("{port} sccache --show-stats --stats-format=json")).stdout;
    let statistics: serde_json::Value = serde_json::from_str(&statistics).unwrap();
    let hits = &statistics["stats"]["cache_hits"]["counts"];
    assert_eq!((hits["C/C++"].as_u64(), hits["Rust"].as_u64()), (Some(4), Some(1)), "{hits}");
}

#[test]
fn distcc_with_a_worker_that_has_its_own_installation() {
    let scratch = Scratch::new();
    // Started by root, the worker becomes another user.
    scratch.ok("chmod 755 .; mkdir -m 777 worker; cp \"$(command -v heddle)\" worker/heddle-cc
         echo $PWD/worker/heddle-cc > worker/commands");
    let worker = Server::start(
        &scratch,
        "cd worker; DISTCC_CMDLIST=$PWD/commands XDG_CACHE_HOME=$PWD/cache TMPDIR=$PWD \
         exec distccd --daemon --no-detach --no-fork --listen 127.0.0.1 --allow 127.0.0.1 \
         --port $PORT --log-file $PWD/log --log-level info",
    );
    let hosts = format!("DISTCC_HOSTS=127.0.0.1:{} DISTCC_FALLBACK=0 DISTCC_DIR=$PWD", worker.port);
    assert_objects_follow_options(&scratch, &format!("{hosts} HEDDLE_LAUNCHER=distcc heddle cc"));
    let in_front =
        scratch.sh(&format!("{hosts} HEDDLE_OPTIONS=--no-heap distcc heddle-cc -c kernel.c"));
    assert_has(&in_front.failure().stderr, "set HEDDLE_LAUNCHER=distcc");
    scratch.ok("ls worker/cache/heddle/*/libheddle_plugin.so");
}

#[test]
fn a_worker_refuses_a_job_for_another_build() {
    let refused = Scratch::with(&[("a.c", KERNEL)]).sh("heddle-cc -fheddle=0.0.1+0:0: -c a.c");
    assert_has(&refused.failure().stderr, "this job is for Heddle 0.0.1+0");
}
