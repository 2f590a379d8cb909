//! A plan file's text, which gives each error its line.

use std::ops::Range;

use itertools::Itertools;
use pqshake_model::{Error, Result};
use toml::Spanned;
use toml::de::DeValue;

pub(crate) struct Source<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
}

pub(crate) type Entry<'a, 'b> = (&'a Spanned<std::borrow::Cow<'b, str>>, &'a Spanned<DeValue<'b>>);

impl Source<'_> {
    /// The entries of a table. `form` shows how to write one, should it be anything else.
    pub(crate) fn entries<'a, 'b>(
        &self,
        table: &'a Spanned<DeValue<'b>>,
        form: &str,
    ) -> Result<Vec<Entry<'a, 'b>>> {
        let entries = table.get_ref().as_table().map(|table| table.iter().collect());
        entries.ok_or_else(|| self.error(table.span(), format!("this is no table; write {form}")))
    }

    /// The items of a list, or the one value.
    pub(crate) fn scalars(&self, value: &Spanned<DeValue>) -> Result<Vec<String>> {
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items);
        items.iter().map(|item| self.scalar(item)).try_collect()
    }

    /// A value as it would be typed after its flag.
    pub(crate) fn scalar(&self, value: &Spanned<DeValue>) -> Result<String> {
        match value.get_ref() {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(number) if number.radix() == 10 => Ok(number.as_str().into()),
            DeValue::Float(number) => Ok(number.as_str().into()),
            DeValue::Boolean(truth) => Ok(truth.to_string()),
            _ => Err(self.error(
                value.span(),
                "expected text in quotes, a decimal number, or a list of those",
            )),
        }
    }

    pub(crate) fn name(&self, text: &str, span: Range<usize>) -> Result<String> {
        if !(1..=200).contains(&text.trim().len()) || text.contains(char::is_control) {
            return Err(self.error(span, "a name needs 1 to 200 characters, on one line"));
        }
        Ok(text.trim().into())
    }

    pub(crate) fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let span = error.span().unwrap_or(0..0);
        let line = self.text.lines().nth(self.line_number(&span) - 1).unwrap_or_default();
        let hint = if line.contains(['“', '”', '‘', '’']) {
            "; it has curly quotes, so retype them as straight ones"
        } else if line.contains('\u{a0}') {
            "; it has a no-break space, so retype its spaces"
        } else if line.starts_with("```") {
            "; remove the Markdown fence around the plan"
        } else if line.contains('=') && !line.contains(['"', '\'']) {
            "; text needs quotes, as in rtt = \"50ms\""
        } else {
            ""
        };
        self.error(span, format!("{}{hint}", error.message()))
    }

    pub(crate) fn error(&self, span: Range<usize>, problem: impl std::fmt::Display) -> Error {
        Error::at(&self.line(span), problem)
    }

    pub(crate) fn line(&self, span: Range<usize>) -> String {
        if self.name.ends_with(crate::tables::ORIGIN) {
            return self.name.into();
        }
        format!("{}, line {}", self.name, self.line_number(&span))
    }

    fn line_number(&self, span: &Range<usize>) -> usize {
        1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count()
    }
}
