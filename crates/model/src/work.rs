//! What a profile divides CPU time by.

crate::keywords! {
    /// A part of one side's work, from one handshake message or socket call to the next.
    Task, "step" {
        Keygen = "keygen",
        Encapsulate = "encapsulate",
        Decapsulate = "decapsulate",
        Sign = "sign",
        VerifyChain = "verify_chain",
        VerifySignature = "verify_signature",
        /// Setting up, the other messages, and freeing.
        OtherTls = "other_tls",
        /// Opening, reading, writing and closing.
        Socket = "socket",
    }
}

crate::keywords! {
    /// Whose code was running.
    Library, "library" {
        Libcrypto = "libcrypto",
        Libssl = "libssl",
        /// liboqs and PQClean. OpenSSL's own ML-KEM, ML-DSA and SLH-DSA are in libcrypto.
        PostQuantum = "pq_libraries",
        Kernel = "kernel",
        Libc = "libc",
        Pqshake = "pqshake",
        /// A user's provider, or code that has no symbol.
        Other = "other",
    }
}
