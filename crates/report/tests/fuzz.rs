//! Seeded fuzzing of the option parser.

use heddle_report::{Frame, Options};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SWITCH: &str = "--(parallel|force|count-runs|no-heap|no-dispatch|assume-no-alias)";
const VALUED: &str = "--(export-jscop|import-jscop|only|skip|save-ir|save-verdicts|record-profile)";
const AWKWARD: &str = "[-a-c0-9 \t\r\n\\x00'\"\\\\#$=:/.<(é]";

/// Pieces of options among characters that a shell treats specially.
fn soup() -> impl Strategy<Value = String> {
    let pattern = format!("({SWITCH} |{VALUED}[ =]|{VALUED}|{AWKWARD}|{AWKWARD}{{4}}|\\PC){{0,8}}");
    proptest::string::string_regex(&pattern).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_refused_or_survives_being_written_back(text in soup()) {
        if let Ok(options) = Options::parse(&text) {
            prop_assert_eq!(&Options::parse(&options.to_string()).unwrap(), &options);
        }
    }

    #[test]
    fn any_value_reaches_the_plugin_unchanged(value in soup()) {
        prop_assume!(!value.is_empty());
        let mut given = Options::default();
        let words = [format!("--save-ir={value}"), format!("--skip={value}")];
        given.take_leading(&mut words.into_iter().peekable()).unwrap();

        let received = Options::parse(&given.to_string()).unwrap();
        prop_assert_eq!(&received, &given);
        prop_assert_eq!(received.save_ir.as_ref().unwrap().to_str(), Some(&*value));
        let unrelated = Frame { function: "zz::zz".into(), file: "zz.zz".into(), line: 1 };
        prop_assert!(value.contains('z') || !received.skips(&[unrelated]));
    }
}
