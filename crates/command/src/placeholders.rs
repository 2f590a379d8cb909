//! Fills in `{name}` in a command's words and in its configuration file.

use std::net::SocketAddr;

#[derive(Debug, Clone, Default)]
pub(crate) struct Placeholders(Vec<(String, String)>);

impl Placeholders {
    pub(crate) fn set(&mut self, name: &str, value: impl ToString) {
        self.0.push((format!("{{{name}}}"), value.to_string()));
    }

    pub(crate) fn set_address(&mut self, address: SocketAddr) {
        // Beside a port, an IPv6 address needs brackets.
        self.0.push(("{host}:{port}".into(), address.to_string()));
        self.set("host", address.ip());
        self.set("port", address.port());
    }

    /// Any other braces stay as they are, and so does a shell's `${name}`. Values are not searched.
    pub(crate) fn fill(&self, mut text: &str) -> String {
        let mut filled = String::new();
        while let Some(start) = text.find('{') {
            let (before, rest) = text.split_at(start);
            let known =
                self.0.iter().find(|(name, _)| rest.starts_with(name) && !before.ends_with('$'));
            let (name, value) = known.map_or(("{", "{"), |(name, value)| (name, value));
            filled.extend([before, value]);
            text = &rest[name.len()..];
        }
        filled + text
    }
}

#[cfg(test)]
mod tests {
    use super::Placeholders;

    #[test]
    fn only_known_names_are_filled_in_and_only_once() {
        let mut values = Placeholders::default();
        values.set_address("[fd00::1]:443".parse().unwrap());
        values.set("key", "/{port}/key");
        assert_eq!(
            values.fill("{host}:{port} {host} {key} ${port} %{http_code} a { {port} }{"),
            "[fd00::1]:443 fd00::1 /{port}/key ${port} %{http_code} a { 443 }{"
        );
    }
}
