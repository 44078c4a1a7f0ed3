//! `heddle opt`: LLVM's `opt` with the plugin.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use heddle_report::{OPTIONS_VARIABLE, Options};

use crate::assets::Assets;
use crate::compile::{Attempt, Words, joined};
use crate::process::become_command;
use crate::toolchain::Tool;

const DEFAULT_PIPELINE: &str = "default<O3>";
const REPAIR: &str = "heddle-fix-convergence";

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR as text or bitcode; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A pipeline in opt's syntax [default: -O3 with all of Heddle's passes]
    #[arg(long, value_name = "LIST")]
    passes: Option<String>,
    /// Where to write; bitcode if it ends in .bc, else text
    #[arg(short, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<ExitCode> {
    let opt = Tool::Opt.find()?;
    opt.fit(None)??;
    let plugin = Assets::unpack()?.plugin();

    let plain = |passes: &str| {
        let mut command = opt.command();
        command.arg(format!("-passes={passes}"));
        command.arg("-o").arg(&arguments.output);
        if arguments.output.extension().is_none_or(|end| end != "bc") {
            command.arg("-S");
        }
        command.arg(&arguments.input);
        command
    };
    let with_plugin = |passes: &str| -> Command {
        // Input that needs repair does not verify, so the verifier runs afterwards.
        let repairs = passes.contains(REPAIR);
        let mut command = plain(&[passes, if repairs { ",verify" } else { "" }].concat());
        if repairs {
            // Reading debug information would run the verifier too.
            command.args(["-disable-verify", "-disable-auto-upgrade-debug-info"]);
        }
        command.arg(joined("-load-pass-plugin=", &plugin));
        command.env(OPTIONS_VARIABLE, options.to_string());
        command
    };

    match &arguments.passes {
        Some(passes) => become_command(&mut with_plugin(passes)),
        None => Attempt {
            with_plugin: with_plugin(&format!("function({REPAIR}),verify,{DEFAULT_PIPELINE}")),
            plain: plain(DEFAULT_PIPELINE),
            input: Words::of_clang(&[arguments.input.clone().into()]).input(),
        }
        .run(options, |_| None),
    }
}
