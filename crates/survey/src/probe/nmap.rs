//! The open ports in nmap's normal, grepable or XML output.

use std::net::IpAddr;

use itertools::Itertools;
use pqshake_model::Invalid;
use pqshake_report::plural;
use pqshake_sockets::StartTls;
use roxmltree::{Document, Node, ParsingOptions};

use super::{HostList, Target, parse_host};

/// Services that neither begin with TLS nor have a STARTTLS that pqshake speaks.
const NOT_TLS: [&str; 16] = [
    "domain",
    "ftp",
    "http",
    "kerberos-sec",
    "memcache",
    "microsoft-ds",
    "ms-sql-s",
    "ms-wbt-server",
    "msrpc",
    "netbios-ssn",
    "nfs",
    "rpcbind",
    "rsync",
    "ssh",
    "telnet",
    "vnc",
];

/// An open TCP port.
struct Port<'a> {
    address: &'a str,
    name: Option<&'a str>,
    number: &'a str,
    /// Such as `https`, or `ssl/imap` for one that nmap found inside TLS.
    service: String,
}

/// `None` if the text is not from nmap.
pub(super) fn read(text: &str, keeps_names: bool) -> Option<Result<HostList, Invalid>> {
    let has_line = |beginning| text.lines().any(|line| line.starts_with(beginning));
    if text.trim_start().starts_with('<') {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let unreadable =
            |error| Invalid(format!("it is not nmap's whole XML ({error}); let the scan finish"));
        let document = Document::parse_with_options(text, options).map_err(unreadable);
        return Some(document.and_then(|document| targets(xml(&document), keeps_names)));
    }
    let has_begun = has_line("Starting Nmap ")
        || text
            .lines()
            .any(|line| line.starts_with("# Nmap ") && line.contains(" scan initiated "));
    let ports = match () {
        () if has_line("Host: ") => grepable(text),
        () if has_line("Nmap scan report for ") || has_begun => normal(text),
        () => return None,
    };
    let is_cut_off = has_begun && !has_line("# Nmap done") && !has_line("Nmap done");
    Some(targets(ports, keeps_names).map(|mut list| {
        list.warnings.extend(
            is_cut_off
                .then(|| "the scan has no end, so hosts may be missing; let it finish".into()),
        );
        list
    }))
}

fn targets(ports: Vec<Port>, keeps_names: bool) -> Result<HostList, Invalid> {
    let (skipped, kept): (Vec<_>, Vec<_>) =
        ports.into_iter().partition(|port| NOT_TLS.contains(&&*port.service));
    let target = |Port { address, name, number, service }: Port| {
        let mut target: Target = format!("[{address}]:{number}").parse()?;
        // A name from reverse DNS may be anything.
        let name = name.filter(|name| keeps_names && name.parse::<IpAddr>().is_err());
        target.own_name = name.and_then(|name| Some(parse_host(name).ok()?.to_lowercase()));
        target.starttls = match &*service {
            "smtp" | "submission" => Some(StartTls::Smtp),
            "imap" => Some(StartTls::Imap),
            "pop3" => Some(StartTls::Pop3),
            "ldap" | "globalcatLDAP" => Some(StartTls::Ldap),
            "postgresql" => Some(StartTls::Postgres),
            "mysql" => Some(StartTls::Mysql),
            _ => None,
        };
        Ok(target)
    };
    let warning = format!(
        "left out {} whose service is not TLS ({}); list such a port yourself if it is",
        plural(skipped.len() as u64, "open port"),
        skipped.iter().map(|port| &port.service).unique().join(", ")
    );
    let warnings = Vec::from_iter((!skipped.is_empty()).then_some(warning));
    Ok(HostList { targets: kept.into_iter().map(target).try_collect()?, warnings })
}

fn xml<'a>(document: &'a Document) -> Vec<Port<'a>> {
    let within =
        |node: Node<'a, 'a>, tag| node.descendants().filter(move |each| each.has_tag_name(tag));
    let mut ports = Vec::new();
    for host in within(document.root(), "host") {
        let address =
            within(host, "address").find(|each| each.attribute("addrtype") != Some("mac"));
        let Some(address) = address.and_then(|address| address.attribute("addr")) else { continue };
        let name =
            within(host, "hostname").min_by_key(|each| each.attribute("type") != Some("user"));
        for port in within(host, "port").filter(|port| port.attribute("protocol") == Some("tcp")) {
            let of = |tag, attribute| within(port, tag).next()?.attribute(attribute);
            let service =
                [of("service", "tunnel"), of("service", "name")].iter().flatten().join("/");
            let (name, number) = (
                name.and_then(|it| it.attribute("name")),
                port.attribute("portid").unwrap_or_default(),
            );
            ports.extend((of("state", "state") == Some("open")).then_some(Port {
                address,
                name,
                number,
                service,
            }));
        }
    }
    ports
}

/// `Host: ADDRESS (NAME)  Ports: NUMBER/STATE/PROTOCOL/OWNER/SERVICE/RPC/VERSION/, ...`
fn grepable(text: &str) -> Vec<Port<'_>> {
    let hosts = text.lines().filter_map(|line| line.strip_prefix("Host: ")?.split_once("Ports: "));
    let mut ports = Vec::new();
    for (host, list) in hosts {
        let Some((address, name)) = host.split_whitespace().next_tuple() else { continue };
        let name = Some(name.trim_matches(['(', ')'])).filter(|name| !name.is_empty());
        for fields in list.split(", ").map(|port| port.split('/').collect_vec()) {
            if let [number, "open", "tcp", _, service, ..] = fields[..] {
                ports.push(Port {
                    address,
                    name,
                    number,
                    service: service.trim_end_matches('?').into(),
                });
            }
        }
    }
    ports
}

/// `Nmap scan report for NAME (ADDRESS)`, and below it lines of `NUMBER/tcp STATE SERVICE`.
fn normal(text: &str) -> Vec<Port<'_>> {
    let (mut ports, mut host) = (Vec::new(), None);
    for line in text.lines() {
        match line.split_whitespace().collect_vec()[..] {
            ["Nmap", "scan", "report", "for", address] => host = Some((address, None)),
            ["Nmap", "scan", "report", "for", name, address, ..] => {
                host = Some((address.trim_matches(['(', ')']), Some(name)))
            }
            [port, "open", service, ..] => {
                let service = service.trim_end_matches('?').into();
                let found = host.zip(port.strip_suffix("/tcp"));
                ports.extend(found.map(|((address, name), number)| Port {
                    address,
                    name,
                    number,
                    service,
                }));
            }
            _ => {}
        }
    }
    ports
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_open_ports_with_their_names_and_protocols() {
        let normal = "Nmap scan report for mail.example (192.0.2.1)\n22/tcp open ssh\n25/tcp open smtp\n\
            444/tcp closed snpp\n993/tcp open ssl/imap Dovecot imapd\nNmap scan report for ::1\n53/udp open domain\n8443/tcp open https-alt?\n";
        let grepable = "Host: 192.0.2.1 (mail.example)\tStatus: Up\nHost: 192.0.2.1 (mail.example)\tPorts: 22/open/tcp//ssh///, \
            25/open/tcp//smtp///, 444/closed/tcp//snpp///, 993/open/tcp//ssl|imap//Dovecot imapd/\nHost: ::1 ()\tPorts: 8443/open/tcp/////\n";
        let port = |number, state, service| {
            format!(
                "<port protocol='tcp' portid='{number}'><state state='{state}'/><service {service}/></port>"
            )
        };
        let xml = format!(
            "<nmaprun><host><address addr='192.0.2.1' addrtype='ipv4'/><hostname name='a.example' type='PTR'/>\
             <hostname name='mail.example' type='user'/>{}{}{}{}</host><host><address addr='::1'/>{}</host></nmaprun>",
            port(22, "open", "name='ssh'"),
            port(25, "open", "name='smtp'"),
            port(444, "closed", ""),
            port(993, "open", "name='imap' tunnel='ssl'"),
            port(8443, "open", ""),
        );
        for text in [normal, grepable, &xml] {
            let HostList { targets, warnings } = read(text, true).unwrap().unwrap();
            let seen =
                targets.iter().map(|target| (target.to_string(), target.starttls)).collect_vec();
            let expected = [
                ("192.0.2.1:25 mail.example", Some(StartTls::Smtp)),
                ("192.0.2.1:993 mail.example", None),
                ("[::1]:8443", None),
            ];
            assert_eq!(
                seen,
                expected.map(|(name, protocol)| (name.to_string(), protocol)),
                "{text}"
            );
            assert!(warnings[0].contains("1 open port whose service is not TLS (ssh)"));
        }
        assert!(read(&xml[..xml.len() - 20], true).unwrap().is_err());
        assert!(read("# Nmap found these\nexample.com\n", true).is_none());
    }
}
