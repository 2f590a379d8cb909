//! Finds nginx.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use pqshake_model::{EngineError, Tools};

const HOW_TO_INSTALL: &str = "conda-forge has one (`micromamba create -p DIR -c conda-forge nginx`); \
                       put it on PATH, or set PQSHAKE_NGINX to DIR/sbin/nginx";

#[derive(Debug, Clone)]
pub struct Installation {
    pub(super) binary: PathBuf,
    pub version: String,
    /// The version of the OpenSSL that it runs with.
    pub openssl: String,
}

impl Installation {
    /// The one that `PQSHAKE_NGINX` names, or the first on the path.
    pub fn find(tools: &Tools) -> Result<Self, EngineError> {
        let binary = tools.nginx.clone().or_else(|| on_path(tools));
        let binary =
            binary.ok_or_else(|| EngineError(format!("there is no nginx; {HOW_TO_INSTALL}")))?;
        let broken = |problem: &dyn std::fmt::Display| {
            EngineError(format!("cannot use {}: {problem}; {HOW_TO_INSTALL}", binary.display()))
        };
        let absolute = binary.canonicalize().map_err(|error| broken(&error))?;
        // conda-forge's bin/nginx is a script that adds options of its own.
        let unwrapped = absolute.parent().map(|bin| bin.with_file_name("sbin").join("nginx"));
        let is_script = fs::read(&absolute).is_ok_and(|bytes| bytes.starts_with(b"#!"));
        let absolute = unwrapped.filter(|path| is_script && path.is_file()).unwrap_or(absolute);
        let output = Command::new(&absolute).arg("-V").output().map_err(|error| broken(&error))?;
        let text = String::from_utf8_lossy(&output.stderr);
        let after = |mark| Some(text.split_once(mark)?.1.split_whitespace().next()?.to_string());
        let versions =
            after("nginx/").zip(after("running with OpenSSL ").or(after("built with OpenSSL ")));
        let (version, openssl) = versions.ok_or_else(|| broken(&"it is no nginx with OpenSSL"))?;
        Ok(Self { binary: absolute, version, openssl })
    }

    /// ML-KEM and ML-DSA came with OpenSSL 3.5.
    pub fn check_post_quantum(&self) -> Result<(), EngineError> {
        let numbers: Vec<u32> =
            self.openssl.split('.').map_while(|part| part.parse().ok()).collect();
        if numbers[..] < [3, 5][..] {
            return Err(EngineError(format!(
                "{} runs with OpenSSL {}, and post-quantum cells need an nginx on 3.5 or later; {HOW_TO_INSTALL}",
                self.binary.display(),
                self.openssl
            )));
        }
        Ok(())
    }
}

fn on_path(tools: &Tools) -> Option<PathBuf> {
    let mut folders = tools.search_path.clone();
    folders.push(":/usr/sbin");
    which::which_in_global("nginx", Some(folders)).ok()?.next()
}
