//! What a function's processor can do.

use crate::Function;
use crate::ffi::{Opaque, Text, buffer};

unsafe extern "C" {
    fn heddle_enabled_features(triple: Text, cpu: Text, features: Text, out: Opaque);
}

impl Function {
    /// Every feature and tuning flag that its `target-cpu` and `target-features` turn on, each
    /// followed by a comma. There are none if the host lacks the target.
    pub fn enabled_features(self) -> String {
        let triple = self.module().triple();
        let [cpu, features] = ["target-cpu", "target-features"]
            .map(|key| self.string_attribute(key).unwrap_or_default());
        let [triple, cpu, features] = [&triple, &cpu, &features].map(|text| Text::of(text));
        buffer(|out| unsafe { heddle_enabled_features(triple, cpu, features, out) })
    }
}
