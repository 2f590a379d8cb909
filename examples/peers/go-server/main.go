// An HTTPS server with one key exchange, for pqshake's --server-command.
package main

import (
	"crypto/tls"
	"flag"
	"log"
	"net/http"
	"strings"
)

// By OpenSSL's names, which {group} gives.
var groups = map[string]tls.CurveID{
	"x25519":         tls.X25519,
	"secp256r1":      tls.CurveP256,
	"secp384r1":      tls.CurveP384,
	"secp521r1":      tls.CurveP521,
	"x25519mlkem768": tls.X25519MLKEM768,
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8443", "the address to listen on")
	chain := flag.String("chain", "chain.pem", "the certificates, leaf first")
	key := flag.String("key", "key.pem", "the leaf's private key")
	name := flag.String("group", "X25519MLKEM768", "the key exchange")
	flag.Parse()

	group, isKnown := groups[strings.ToLower(*name)]
	if !isKnown {
		log.Fatalf("this server lacks the group %s", *name)
	}
	server := &http.Server{
		Addr:      *listen,
		Handler:   http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }),
		TLSConfig: &tls.Config{CurvePreferences: []tls.CurveID{group}},
	}
	log.Fatal(server.ListenAndServeTLS(*chain, *key))
}
