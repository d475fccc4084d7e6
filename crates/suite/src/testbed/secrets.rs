//! Keeps secret values out of what a run writes (draft section 7).
//!
//! Any eight bytes in a row of a secret are masked, so that one which a protocol or an excerpt has cut short
//! is found too. So are its spellings in hexadecimal, in JSON and in shell quotes. Masking keeps lengths, so
//! frames stay readable.

use std::borrow::Cow;

use serde_json::Value as Json;
use wireproof_report::run::CaseResult;

use crate::data::Value;
use crate::format::instance::Instance;

const FRAGMENT: usize = 8;
/// Masking anything shorter would wreck the output, and show the secret by where the holes are.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub struct Secrets {
    /// The fragments to mask, by their first byte.
    fragments: Vec<Vec<Vec<u8>>>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}

impl Secrets {
    pub fn add(&mut self, name: &str, secret: &str) -> Result<(), String> {
        if secret.len() < SHORTEST {
            return Err(format!("the secret `{name}` is too short to mask; it needs {SHORTEST} characters"));
        }
        self.fragments.resize(256, Vec::new());
        let json = Json::from(secret).to_string();
        let spellings = [secret, &json[1..json.len() - 1], &secret.replace('\'', r"'\''")];
        let fragments = |text: &str| -> Vec<Vec<u8>> {
            text.as_bytes().windows(FRAGMENT.min(text.len())).map(<[u8]>::to_vec).collect()
        };
        let hex = fragments(secret).into_iter().flat_map(|fragment| {
            let digits: String = fragment.iter().map(|byte| format!("{byte:02x}")).collect();
            [digits.to_uppercase().into_bytes(), digits.into_bytes()]
        });
        for fragment in spellings.into_iter().flat_map(fragments).chain(hex) {
            let alike = &mut self.fragments[usize::from(fragment[0])];
            if !alike.contains(&fragment) {
                alike.push(fragment);
            }
        }
        Ok(())
    }

    /// Adds the values that a case has for the parameters that it, or the testbed, marks as secret.
    pub fn add_marked(
        &mut self,
        instance: &Instance,
        testbed: &[(String, Value)],
        defines: &[(String, Value)],
    ) -> Result<(), String> {
        let own = instance.case.source["secrets"].texts();
        for name in own.iter().chain(testbed.iter().map(|(name, _)| name)) {
            if instance.point.iter().any(|(swept, _)| swept == name) {
                return Err(format!(
                    "the secret `{name}` cannot be swept, since its values would name the results"
                ));
            }
            let defined = defines.iter().rfind(|(defined, _)| defined == name).map(|(_, value)| value);
            let missing =
                || format!("{} marks `{name}` as secret, but has no such parameter", instance.case.id);
            let value = instance.parameters.get(name).or(defined).ok_or_else(missing)?;
            value.items().iter().try_for_each(|one| self.add(name, &one.to_string()))?;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.fragments.is_empty()
    }

    pub fn mask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut masked = Cow::Borrowed(bytes);
        for (place, &byte) in bytes.iter().enumerate().take_while(|_| !self.is_empty()) {
            for fragment in
                self.fragments[usize::from(byte)].iter().filter(|one| bytes[place..].starts_with(one))
            {
                masked.to_mut()[place..][..fragment.len()].fill(b'*');
            }
        }
        masked
    }

    pub fn mask_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask(text.as_bytes())).into_owned()
    }

    pub fn mask_result(&self, result: &mut CaseResult) {
        if !self.is_empty() {
            let mut json = serde_json::to_value(&*result).expect("results have string keys");
            self.mask_json(&mut json, false);
            *result = serde_json::from_value(json).expect("masking keeps the type of every field");
        }
    }

    /// `free` says that this is the user's data, of any type, and no field of a result.
    fn mask_json(&self, json: &mut Json, free: bool) {
        match json {
            Json::String(text) => *text = self.mask_text(text),
            Json::Number(number) if free => {
                if let Cow::Owned(masked) = self.mask(number.to_string().as_bytes()) {
                    *json = String::from_utf8_lossy(&masked).into();
                }
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item, free)),
            Json::Object(fields) => {
                for (key, value) in fields.iter_mut() {
                    if free || !matches!(&**key, "verdict" | "level" | "kind") {
                        self.mask_json(value, free || matches!(&**key, "parameters" | "sweep" | "labels"));
                    }
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(values: &[&str]) -> Secrets {
        let mut secrets = Secrets::default();
        values.iter().for_each(|value| secrets.add("Key", value).unwrap());
        secrets
    }

    #[test]
    fn a_secret_is_masked_whole_cut_short_and_respelt() {
        let secrets = secrets(&["correct-horse", "a\"b'c"]);
        for (text, masked) in [
            ("key correct-horse!", "key *************!"),
            ("auth=correct-", "auth=********"),
            ("0x636f72726563742d", "0x****************"),
            (r#"{"k":"a\"b'c"}"#, r#"{"k":"******"}"#),
            (r#"'a"b'\''c'"#, "'********'"),
            ("a correct answer", "a correct answer"),
        ] {
            assert_eq!(secrets.mask_text(text), masked);
        }
        assert!(Secrets::default().add("Key", "abc").is_err());
    }

    #[test]
    fn a_result_keeps_its_form_whatever_the_secret_is() {
        let mut result = CaseResult::new("id".into(), Default::default());
        result.about.parameters.insert("Pin".into(), 1234.into());
        (result.seconds, result.reasons) = (1234.0, vec!["inconclusive".into()]);
        secrets(&["1234", "inconclusive"]).mask_result(&mut result);
        assert_eq!((&result.about.parameters["Pin"], &*result.reasons[0]), (&"****".into(), "************"));
        assert_eq!(result.seconds, 1234.0);
    }
}
