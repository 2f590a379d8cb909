// A quic-go server, for the tests of probe. It prints its address.
// Usage: server [FLAGS] CHAIN KEY.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/quic-go/quic-go"
)

var groupIDs = map[string]tls.CurveID{
	"X25519":             tls.X25519,
	"P-384":              tls.CurveP384,
	"X25519MLKEM768":     tls.X25519MLKEM768,
	"SecP384r1MLKEM1024": tls.SecP384r1MLKEM1024,
}

// countingConn counts the datagrams that each client sends before it has heard from the server.
type countingConn struct {
	net.PacketConn
	mutex   sync.Mutex
	clients map[string]*firstFlight
}

type firstFlight struct {
	destinationID string
	datagrams     int
}

func (c *countingConn) ReadFrom(buffer []byte) (int, net.Addr, error) {
	length, address, err := c.PacketConn.ReadFrom(buffer)
	// OpenSSL's client chooses an ID of 8 bytes, and the server's own have 4.
	if err == nil && length >= 1200 && buffer[0]&0xb0 == 0x80 && buffer[5] >= 8 {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		id, flight := string(buffer[6:14]), c.clients[address.String()]
		if flight == nil || flight.destinationID != id {
			flight = &firstFlight{destinationID: id}
			c.clients[address.String()] = flight
		}
		flight.datagrams++
	}
	return length, address, err
}

func (c *countingConn) refuseSeveral(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if flight := c.clients[hello.Conn.RemoteAddr().String()]; flight != nil && flight.datagrams > 1 {
		return nil, errors.New("the ClientHello spans datagrams")
	}
	return nil, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	groups := flag.String("groups", "", "the groups, with commas between (default: Go's)")
	alpn := flag.String("alpn", "h3", "the protocol")
	clientRoot := flag.String("client-root", "", "require a client certificate under this root")
	retry := flag.Bool("retry", false, "validate each address with a Retry")
	version2 := flag.Bool("version2", false, "speak only QUIC version 2")
	oneDatagram := flag.Bool("one-datagram", false, "refuse a ClientHello that spans datagrams")
	flag.Parse()

	certificate := must(tls.LoadX509KeyPair(flag.Arg(0), flag.Arg(1)))
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{*alpn}}
	for _, name := range strings.FieldsFunc(*groups, func(r rune) bool { return r == ',' }) {
		config.CurvePreferences = append(config.CurvePreferences, groupIDs[name])
	}
	if *clientRoot != "" {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AppendCertsFromPEM(must(os.ReadFile(*clientRoot)))
	}
	quicConfig := &quic.Config{}
	if *version2 {
		quicConfig.Versions = []quic.Version{quic.Version2}
	}
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	if *oneDatagram {
		counting := &countingConn{PacketConn: socket, clients: map[string]*firstFlight{}}
		socket, config.GetConfigForClient = counting, counting.refuseSeveral
	}
	transport := &quic.Transport{Conn: socket, VerifySourceAddress: func(net.Addr) bool { return *retry }}
	listener := must(transport.Listen(config, quicConfig))
	fmt.Println("Listening on", listener.Addr())
	for {
		// Each connection lasts until its client closes it.
		must(listener.Accept(context.Background()))
	}
}
