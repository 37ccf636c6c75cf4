//! Telling the name of a secret from any other.

/// Each is written as [`Words::joined`] gives it.
const USUAL: &str = "password passwd passphrase passcode pass pwd secret secretkey token jwt bearer \
    auth authorization credential cookie sessionid sessionkey apikey accesskey privatekey \
    signingkey encryptionkey masterkey accountkey appkey sshkey hmackey psk mnemonic seedphrase \
    signature sig otp totp pin ssn cvv cvc cvn cvd csc pan cardnumber cardnum cardno ccnumber ccnum \
    creditcard cardcode cardverification securitycode verificationcode accesscode recoverycode \
    backupcode mfacode 密码 口令 密钥 令牌 卡号";

/// A secret's name of this length is also found at the end of a word, as in `PGPASSWORD`. A
/// shorter one would be found in `compass` and `spin`.
const FOUND_AS_SUFFIX: usize = 5;
/// A secret's name of this length is found anywhere. A shorter one would be found in `secretary`.
const FOUND_ANYWHERE: usize = 8;

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Names {
    secrets: Vec<String>,
    exceptions: Vec<String>,
}

impl Names {
    pub(super) fn usual() -> Self {
        Self {
            secrets: USUAL.split(' ').map(str::to_owned).collect(),
            exceptions: Vec::new(),
        }
    }

    pub(super) fn add_secret(&mut self, name: &str) {
        let name = Some(Words::of(name).joined).filter(|name| !name.is_empty());
        self.secrets.extend(name);
    }

    pub(super) fn add_exception(&mut self, name: &str) {
        self.exceptions.push(Words::of(name).joined);
    }

    /// Whether the value that starts `value` is a secret, given that it is under `name`.
    pub(super) fn is_secret(&self, name: &str, value: &str) -> bool {
        let words = Words::of(name);
        // A number under a plural, as in `max_tokens`, is a count.
        let after_digits = value.trim_start_matches(|c: char| c.is_ascii_digit());
        let allows_plural = after_digits.len() == value.len()
            || after_digits.starts_with(|c: char| c.is_alphabetic() || matches!(c, '-' | '_'));
        let holds = |secret: &String| {
            words.joined.match_indices(secret).any(|(start, _)| {
                let end = start + secret.len();
                let is_plural = words.joined[end..].starts_with('s') && words.breaks_at(end + 1);
                let ends = words.breaks_at(end) || (is_plural && allows_plural);
                secret.len() >= FOUND_ANYWHERE
                    || (ends && (secret.len() >= FOUND_AS_SUFFIX || words.breaks_at(start)))
            })
        };
        let mut present = self.secrets.iter().filter(|&it| words.joined.contains(it));
        present.any(holds) && !self.exceptions.contains(&words.joined)
    }

    /// Whether `phrase` as a whole, such as `API key`, is the name of a secret.
    pub(super) fn has_phrase(&self, phrase: &str) -> bool {
        let joined = Words::of(phrase).joined;
        self.secrets.contains(&joined) && !self.exceptions.contains(&joined)
    }
}

/// A name split at punctuation, at digits and at changes of case.
struct Words {
    /// Its letters and digits, in lower case.
    joined: String,
    /// Where in `joined` each word starts.
    starts: Vec<usize>,
}

impl Words {
    fn of(name: &str) -> Self {
        let (mut joined, mut starts, mut previous) = (String::new(), Vec::new(), ' ');
        let mut letters = name.chars().peekable();
        while let Some(letter) = letters.next() {
            let precedes_lower = letters.peek().is_some_and(char::is_ascii_lowercase);
            let continues_word = match letter {
                'a'..='z' => previous.is_ascii_alphabetic(),
                'A'..='Z' => previous.is_ascii_uppercase() && !precedes_lower,
                '0'..='9' => previous.is_ascii_digit(),
                _ => false,
            };
            if letter.is_alphanumeric() {
                starts.extend((!continues_word).then_some(joined.len()));
                joined.extend(letter.to_lowercase());
            }
            previous = letter;
        }
        Self { joined, starts }
    }

    fn breaks_at(&self, index: usize) -> bool {
        index == self.joined.len() || self.starts.binary_search(&index).is_ok()
    }
}
