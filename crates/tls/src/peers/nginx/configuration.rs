//! nginx's configuration, and its OpenSSL's. Neither holds any text of the user's.

use pqshake_algorithms::Algorithm;
use pqshake_model::Cell;

use crate::Listen;

/// Session tickets show that nginx has accepted the client's Finished. They come after a sample's
/// end.
pub(super) const NGINX: &str = "\
daemon off;
master_process off;
pid nginx.pid;
error_log stderr emerg;
events { worker_connections CONNECTIONS; }
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen ADDRESS ssl backlog=4096;
        tcp_nodelay NODELAY;
        client_header_timeout TIMEOUT;
        ssl_protocols TLSv1.3;
        ssl_ciphers DEFAULT:@SECLEVEL=1;
        ssl_ecdh_curve GROUP;
        ssl_conf_command SignatureAlgorithms SIGNATURE;
        ssl_certificate chain.pem;
        ssl_certificate_key key.pem;
        EXTRAS
        ssl_session_tickets on;
        return 204;
    }
}
";

/// `algorithms` are the group and then the signatures.
pub(super) fn nginx(cell: &Cell, algorithms: &[Algorithm], listen: Listen) -> String {
    let sigs: std::collections::BTreeSet<&str> =
        algorithms[1..].iter().map(|sig| &*sig.tls_name).collect();
    let mut extras = String::new();
    if cell.tls.ocsp {
        extras += "ssl_stapling on; ssl_stapling_file ocsp.der; ";
    }
    if cell.tls.handshake.mutual {
        extras +=
            "ssl_verify_client on; ssl_verify_depth 10; ssl_trusted_certificate clients.pem; ";
    }
    let values = [
        ("EXTRAS", extras),
        ("CONNECTIONS", listen.max_descriptors.min(8192).to_string()),
        ("ADDRESS", listen.address.to_string()),
        ("NODELAY", if cell.nagle { "off" } else { "on" }.into()),
        ("TIMEOUT", format!("{}s", cell.timeout.as_secs().ceil() + 1.0)),
        ("GROUP", algorithms[0].tls_name.clone()),
        ("SIGNATURE", Vec::from_iter(sigs).join(":")),
    ];
    values.iter().fold(NGINX.into(), |text, (name, value)| text.replace(name, value))
}

/// This replaces the host's `openssl.cnf`, so it is written even when it is empty.
pub(super) fn openssl(provided: &[&str]) -> String {
    if provided.is_empty() {
        return String::new();
    }
    format!(
        "config_diagnostics = 1\nopenssl_conf = init\n\
         [init]\nproviders = providers\nalg_section = preferences\n\
         [providers]\ndefault = stock\npqshake = module\n\
         [preferences]\ndefault_properties = ?provider=pqshake\n\
         [stock]\nactivate = 1\n\
         [module]\nactivate = 1\nalgorithms = {}\n",
        provided.join(",")
    )
}
