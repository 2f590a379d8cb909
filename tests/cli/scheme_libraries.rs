//! Schemes whose code is in a shared library, behind NIST's API.

use crate::sandbox::*;

const TOY: &str = include_str!("../../examples/schemes/toy.c");
const PLAN: &str = include_str!("../../examples/schemes/toy.toml");
const SIMULATE: &str = "run toy.toml --engine sim --samples 20 --recordings 4";
/// Leaves a file whenever the library is loaded.
const MARKER: &str = "#include <stdio.h>
__attribute__((constructor)) static void mark(void) { fclose(fopen(\"loaded\", \"w\")); }";

fn build(sandbox: &Sandbox, source: &str) {
    sandbox.write("toy.c", source);
    crate::peers::succeed(sandbox.program("cc", "-shared -fPIC -w -o libtoy.so toy.c"));
    sandbox.write("toy.toml", PLAN);
}

fn with_library(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    build(&sandbox, source);
    sandbox
}

/// The toy, with the function of that name replaced by a body of the test's.
fn replacing(name: &str, parameters: &str, body: &str) -> String {
    let renamed = TOY.replace(&format!("int toy_{name}("), &format!("int old_{name}("));
    format!(
        "{renamed}typedef unsigned char B; typedef unsigned long long L;\nint toy_{name}({parameters}) {{ {body} }}\n"
    )
}

#[test]
fn the_toy_runs_live_as_a_hybrid_over_tcp_and_quic_and_in_nginx() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    build(&sandbox, TOY);
    let rows = sandbox.rows("run toy.toml --samples 5 --transport tcp,quic");
    assert_eq!(column(&rows, "failures"), ["0"; 8]);
    let (plain, toy) = (&rows[0], &rows[2]);
    assert_eq!(
        [toy.text("group"), toy.text("group_implementation")],
        ["p256_toy", "openssl+libtoy.so"]
    );
    assert_eq!(toy.number("client_flight_bytes") - plain.number("client_flight_bytes"), 900.0);
    if crate::peers::installed(crate::peers::NGINX).is_some() {
        assert_eq!(
            column(&sandbox.rows("run toy.toml --samples 5 --server nginx"), "failures"),
            ["0"; 4]
        );
    }
}

#[test]
fn a_message_may_lie_anywhere_in_the_signed_message() {
    // As Falcon has it, after a header and a nonce.
    let moves = "#include <string.h>
        static void swap(B *to, const B *from, L first, L second) {
            memcpy(to, from, 42); memcpy(to + 42, from + 42 + first, second); memcpy(to + 42 + second, from + 42, first);
        }
        static B held[1 << 16];
        int mid_crypto_sign_keypair(B *pk, B *sk) { return toy_crypto_sign_keypair(pk, sk); }
        int mid_crypto_sign(B *sm, L *n, B *m, L mn, B *sk) {
            toy_crypto_sign(held, n, m, mn, sk); swap(sm, held, 1500 - 42, mn); return 0;
        }
        int mid_crypto_sign_open(B *m, L *mn, B *sm, L n, B *pk) {
            swap(held, sm, n - 1500, 1500 - 42); return toy_crypto_sign_open(m, mn, held, n, pk);
        }";
    let sandbox = with_library(&format!(
        "{TOY}typedef unsigned char B; typedef unsigned long long L;\n{moves}"
    ));
    let bytes = || {
        sandbox.rows(&format!("{SIMULATE} --groups x25519 --sigs toysig"))[0]
            .number("server_flight_bytes")
    };
    let last = bytes();
    sandbox.write("toy.toml", PLAN.replace("\"toy_\"", "\"mid_\""));
    assert_eq!(bytes(), last);
}

#[test]
fn a_faulty_library_gets_an_error_that_names_the_cause() {
    let three = "B *a, B *b, B *c";
    let five = "B *a, L *b, B *c, L d, B *e";
    for (source, mentions) in [
        (
            TOY.replace("toy_crypto_kem_dec", "other"),
            &["no function toy_crypto_kem_dec", "prefix"][..],
        ),
        (
            replacing("crypto_kem_dec", three, "a[0] = 99; return 0;"),
            &["round trip", "secrets differ"],
        ),
        (replacing("crypto_kem_enc", three, "return -1;"), &["toy_crypto_kem_enc returned -1"]),
        (
            replacing("crypto_kem_enc", three, "return *(volatile B *)0;"),
            &["toy_crypto_kem_enc crashed"],
        ),
        (
            replacing("crypto_kem_enc", three, "return randombytes(a, 4);"),
            &["undefined symbol: randombytes"],
        ),
        (replacing("crypto_sign_open", five, "return -1;"), &["toy_crypto_sign_open returned -1"]),
        (
            TOY.replace("CIPHERTEXT_BYTES = 700", "CIPHERTEXT_BYTES = 701"),
            &["writes 701", "ciphertext = 700"],
        ),
        (
            TOY.replace("SIGNATURE_BYTES = 1500", "SIGNATURE_BYTES = 1600"),
            &["writes 1600", "signature = 1500"],
        ),
    ] {
        let sandbox =
            with_library(&source.replace(
                "#include <stddef.h>",
                "#include <stddef.h>\nint randombytes(void *, int);",
            ));
        sandbox.refuses(SIMULATE, &[mentions, &["toy.toml, line", "libtoy.so"]].concat());
        assert!(!sandbox.path("pqshake-results").exists());
    }
    let sandbox = with_library(TOY);
    sandbox.write("libtoy.so", "text");
    sandbox.refuses(SIMULATE, &["cannot load it", "-shared"]);
    std::fs::remove_file(sandbox.path("libtoy.so")).unwrap();
    sandbox.refuses(SIMULATE, &["libtoy.so", "no such file"]);
}

#[test]
fn a_library_that_fails_only_later_is_named_and_what_it_prints_is_no_result() {
    let later = |name: &str, fault: &str| {
        let body = format!(
            "static int calls; puts(\"debug\"); if (++calls > 6) {{ {fault} }} return old_{name}(a, b, c);"
        );
        with_library(&format!("#include <stdio.h>\n{}", replacing(name, "B *a, B *b, B *c", &body)))
    };
    let crashed = later("crypto_kem_enc", "*(volatile B *)0 = 1;").run(SIMULATE);
    assert!(
        crashed.status.is_none()
            && crashed.stderr.contains("libtoy.so crashed in an operation of toy")
    );
    let wrong = later("crypto_kem_dec", "return 0;").run(SIMULATE);
    assert!(
        wrong.status == Some(1) && wrong.stderr.contains("rare failure in libtoy.so"),
        "{}",
        wrong.stderr
    );
    let output = later("crypto_kem_dec", "").succeed(&format!("{SIMULATE} --format csv"));
    assert!(!output.stdout.contains("debug") && output.stderr.contains("debug"));
}

#[test]
fn a_library_that_does_less_than_it_should_gets_a_warning() {
    let trusting = replacing(
        "crypto_sign_open",
        "B *a, L *b, B *c, L d, B *e",
        "old_crypto_sign_open(a, b, c, d, e); return 0;",
    );
    let stderr = with_library(&trusting.replace("= 700", "= 600")).succeed(SIMULATE).stderr;
    assert!(
        stderr.contains("writes 600 bytes") && stderr.contains("accepts a changed message"),
        "{stderr}"
    );
}

#[test]
fn reading_a_results_folder_never_loads_its_library() {
    let sandbox = with_library(&format!("{TOY}{MARKER}"));
    sandbox.succeed(&format!("{SIMULATE} --out a"));
    std::fs::remove_file(sandbox.path("loaded")).unwrap();
    for command in [
        "report a --baseline p256_toy+toysig",
        "export a",
        "explain a",
        "compare a a",
        "run --replay a",
        "run --replay a --rtt 5ms",
        "run a/plan.toml --replay a",
        "run --resume --out a",
    ] {
        sandbox.succeed(command);
    }
    std::fs::remove_file(sandbox.path("a/transcripts/00003.json")).unwrap();
    sandbox.refuses("run --resume --out a", &["libtoy.so", "results folder", "--schemes"]);
    assert!(!sandbox.path("loaded").exists());

    assert_eq!(sandbox.rows("run --resume --out a --schemes a/plan.toml").len(), 4);
    assert!(sandbox.path("loaded").exists());
    std::fs::remove_file(sandbox.path("a/transcripts/00003.json")).unwrap();
    build(&sandbox, TOY);
    sandbox.refuses("run --resume --out a --schemes toy.toml", &["another definition or library"]);
}

#[test]
fn speed_certs_and_serve_take_a_librarys_schemes() {
    let sandbox = with_library(TOY);
    let rows = sandbox.rows("speed --schemes toy.toml --groups toy --sigs p256_toysig --samples 3");
    assert_eq!(
        column(&rows, "operation"),
        ["keygen", "encaps", "decaps", "keygen", "sign", "verify"]
    );
    assert!(!sandbox.succeed("speed --schemes toy.toml --groups toy").stderr.contains("no effect"));
    sandbox.succeed("certs --schemes toy.toml --sigs toysig --out c");
    let server = crate::peers::Running::serve(
        &sandbox,
        "--schemes toy.toml --groups p256_toy --cert c/chain.pem --key c/key.pem",
    );
    let probe = format!(
        "probe {} --schemes toy.toml --groups p256_toy --sigs toysig --cafile c/root.pem",
        server.address
    );
    let rows = sandbox.rows(&format!("{probe} --control none --samples 3"));
    assert_eq!(
        ["group", "sig", "failures"].map(|name| rows[0].text(name)),
        ["p256_toy", "toysig", "0"]
    );
}
