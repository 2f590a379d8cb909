// Package peer runs stock quic-go against itself in virtual time, for crates/quic/tests/stacks.
// It is a test because only tests can use testing/synctest.
package peer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go"
)

// Case is one connection to make. Durations are nanoseconds in JSON.
type Case struct {
	RTT           time.Duration `json:"rtt"`
	RateBits      int64         `json:"rate_bits"`
	Hybrid        bool          `json:"hybrid"`
	Validation    string        `json:"validation"`
	Early         bool          `json:"early"`
	RequestBytes  int           `json:"request_bytes"`
	ResponseBytes *int          `json:"response_bytes"`
	ClientDrops   []int         `json:"client_drops"`
	ServerDrops   []int         `json:"server_drops"`
	TimeLimit     time.Duration `json:"time_limit"`
	ServerName    string        `json:"server_name"`
	Root          string        `json:"root"`
	Leaf          string        `json:"leaf"`
	Key           string        `json:"key"`
}

// Observed is what happened. Times count from the first Initial, and are nil for never.
type Observed struct {
	ClientHelloBytes     int64          `json:"client_hello_bytes"`
	ServerHelloBytes     int64          `json:"server_hello_bytes"`
	ServerHandshakeBytes int64          `json:"server_handshake_bytes"`
	ClientFinishedBytes  int64          `json:"client_finished_bytes"`
	Total                *time.Duration `json:"total"`
	ServerDone           *time.Duration `json:"server_done"`
	LastByte             *time.Duration `json:"last_byte"`
	Datagrams            []Datagram     `json:"datagrams"`
}

// TestCases reads cases from the file PQSHAKE_CASES and writes the file PQSHAKE_OBSERVED.
func TestCases(t *testing.T) {
	path := os.Getenv("PQSHAKE_CASES")
	if path == "" {
		t.Skip("PQSHAKE_CASES is not set")
	}
	input, err := os.ReadFile(path)
	check(t, err)
	var cases []Case
	check(t, json.Unmarshal(input, &cases))

	// One thread and no collector keep goroutines in the same order within an instant.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	results := make([]Observed, len(cases))
	for i, c := range cases {
		// The length of the first connection id is random.
		cryptotest.SetGlobalRandom(t, 1)
		synctest.Test(t, func(t *testing.T) { results[i] = observe(t, c) })
		runtime.GC()
	}

	output, err := json.Marshal(results)
	check(t, err)
	check(t, os.WriteFile(os.Getenv("PQSHAKE_OBSERVED"), output, 0o600))
}

func observe(t *testing.T, c Case) Observed {
	tokens := quic.NewLRUTokenStore(1, 1)
	var sessions tls.ClientSessionCache
	if c.Early {
		sessions = tls.NewLRUClientSessionCache(1)
	}
	if c.Validation == "Token" || c.Early {
		earlier := c
		earlier.ClientDrops, earlier.ServerDrops, earlier.ResponseBytes = nil, nil, nil
		if connect(t, earlier, tokens, sessions).ServerDone == nil {
			t.Fatal("the connection that should earn a token or a ticket failed")
		}
	}
	if c.Validation != "Token" {
		tokens = quic.NewLRUTokenStore(1, 1)
	}
	return connect(t, c, tokens, sessions)
}

func connect(t *testing.T, c Case, tokens quic.TokenStore, sessions tls.ClientSessionCache) Observed {
	clientTLS, serverTLS := tlsConfigs(t, c)
	clientTLS.ClientSessionCache = sessions
	serverTLS.SetSessionTicketKeys([][32]byte{{1}})
	network := newNetwork(c)
	// A fixed key lets this server accept the token of the one before it.
	transport := &quic.Transport{Conn: network.server, TokenGeneratorKey: &quic.TokenGeneratorKey{1}}
	if c.Validation == "Retry" {
		transport.VerifySourceAddress = func(net.Addr) bool { return true }
	}
	accept := listen(t, transport, serverTLS, &quic.Config{Tracer: network.server.trace.start, Allow0RTT: c.Early})

	var observed Observed
	var applications sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	applications.Go(func() {
		conn, err := accept(ctx)
		if err != nil {
			return
		}
		applications.Go(func() { observed.ServerDone = completion(ctx, conn, network) })
		if c.ResponseBytes != nil {
			respond(ctx, conn, *c.ResponseBytes)
		}
	})
	applications.Go(func() {
		config := &quic.Config{Tracer: network.client.trace.start, TokenStore: tokens}
		dial := quic.Dial
		if c.Early {
			dial = quic.DialEarly
		}
		conn, err := dial(ctx, network.client, network.server.address, clientTLS, config)
		if err != nil {
			return
		}
		context.AfterFunc(ctx, func() { conn.CloseWithError(0, "") })
		applications.Go(func() { observed.Total = completion(ctx, conn, network) })
		if c.ResponseBytes != nil && request(conn, c.RequestBytes, *c.ResponseBytes) {
			observed.LastByte = new(network.now())
			if c.Early && !conn.ConnectionState().Used0RTT {
				t.Error("the early data was not accepted")
			}
		}
	})

	observed.Datagrams = network.run(c.TimeLimit)
	cancel()
	check(t, transport.Close())
	applications.Wait()
	// Closed connections linger on timers, and synctest wants every goroutine gone.
	time.Sleep(time.Hour)

	observed.ClientHelloBytes, observed.ClientFinishedBytes = network.client.trace.cryptoBytes()
	observed.ServerHelloBytes, observed.ServerHandshakeBytes = network.server.trace.cryptoBytes()
	return observed
}

// listen gives a function that accepts connections: with 0-RTT, before their handshakes end.
func listen(t *testing.T, transport *quic.Transport, server *tls.Config, config *quic.Config) func(context.Context) (*quic.Conn, error) {
	if config.Allow0RTT {
		listener, err := transport.ListenEarly(server, config)
		check(t, err)
		return listener.Accept
	}
	listener, err := transport.Listen(server, config)
	check(t, err)
	return listener.Accept
}

// completion waits for the end of the handshake, and gives its time, or nil for never.
func completion(ctx context.Context, conn *quic.Conn, network *network) *time.Duration {
	select {
	case <-conn.HandshakeComplete():
		return new(network.now())
	case <-ctx.Done():
		return nil
	}
}

// request reports whether the whole response came.
func request(conn *quic.Conn, requestBytes, responseBytes int) bool {
	stream, err := conn.OpenStream()
	if err != nil {
		return false
	}
	if _, err := stream.Write(make([]byte, requestBytes)); err != nil {
		return false
	}
	stream.Close()
	received, err := io.Copy(io.Discard, stream)
	return err == nil && received == int64(responseBytes)
}

// respond drops its errors, since the client sees them as a missing response.
func respond(ctx context.Context, conn *quic.Conn, responseBytes int) {
	stream, err := conn.AcceptStream(ctx)
	if err != nil {
		return
	}
	defer stream.Close()
	if _, err := io.Copy(io.Discard, stream); err == nil {
		stream.Write(make([]byte, responseBytes))
	}
}

func tlsConfigs(t *testing.T, c Case) (client, server *tls.Config) {
	leaf, err := tls.X509KeyPair([]byte(c.Leaf), []byte(c.Key))
	check(t, err)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(c.Root)) {
		t.Fatal("the root is not a certificate")
	}
	alpn := []string{"h3"}
	client = &tls.Config{RootCAs: roots, ServerName: c.ServerName, NextProtos: alpn}
	if !c.Hybrid {
		client.CurvePreferences = []tls.CurveID{tls.X25519}
	}
	return client, &tls.Config{Certificates: []tls.Certificate{leaf}, NextProtos: alpn}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
