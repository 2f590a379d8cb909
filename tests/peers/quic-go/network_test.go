package peer

import (
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing/synctest"
	"time"
)

// Ethernet, IPv4 and UDP.
const headerBytes = 14 + 20 + 8

// Datagram is one UDP datagram as it was sent.
type Datagram struct {
	Side     string        `json:"side"`
	Sent     time.Duration `json:"sent"`
	Bytes    int           `json:"bytes"`
	Lost     bool          `json:"lost"`
	Contents string        `json:"contents"`
}

type arrival struct {
	at      time.Duration
	to      *socket
	payload []byte
}

// network joins two sockets by a FIFO link each way.
type network struct {
	client, server *socket
	start          time.Time
	delay          time.Duration
	rateBits       int64
	wake           chan struct{}

	mutex     sync.Mutex
	arrivals  []arrival
	datagrams []Datagram
}

func newNetwork(c Case) *network {
	n := &network{start: time.Now(), delay: c.RTT / 2, rateBits: c.RateBits, wake: make(chan struct{}, 1)}
	n.client = newSocket(n, "Client", 1, c.ClientDrops)
	n.server = newSocket(n, "Server", 2, c.ServerDrops)
	n.client.peer, n.server.peer = n.server, n.client
	return n
}

func (n *network) now() time.Duration { return time.Since(n.start) }

// run delivers datagrams until the limit, and returns all that were sent.
func (n *network) run(limit time.Duration) []Datagram {
	for {
		// Each datagram is answered before the next arrives, even within one instant.
		synctest.Wait()
		n.mutex.Lock()
		if n.now() >= limit {
			defer n.mutex.Unlock()
			return slices.Clone(n.datagrams)
		}
		next := limit
		if len(n.arrivals) > 0 {
			next = min(next, n.arrivals[0].at)
		}
		if next <= n.now() {
			n.arrivals[0].to.deliver(n.arrivals[0].payload)
			n.arrivals = n.arrivals[1:]
		}
		n.mutex.Unlock()
		select {
		case <-n.wake:
		case <-time.After(next - n.now()):
		}
	}
}

func (n *network) send(from *socket, payload []byte) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	from.sent++
	lost := slices.Contains(from.drops, from.sent)
	n.datagrams = append(n.datagrams, Datagram{from.side, n.now(), len(payload), lost, from.trace.describe(payload)})
	if lost {
		return
	}
	from.linkFree = max(from.linkFree, n.now())
	if n.rateBits > 0 {
		from.linkFree += time.Duration(len(payload)+headerBytes) * 8 * time.Second / time.Duration(n.rateBits)
	}
	at := from.linkFree + n.delay
	place := len(n.arrivals)
	for place > 0 && n.arrivals[place-1].at > at {
		place--
	}
	n.arrivals = slices.Insert(n.arrivals, place, arrival{at, from.peer, slices.Clone(payload)})
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// socket is a net.PacketConn in memory.
type socket struct {
	network *network
	peer    *socket
	side    string
	address *net.UDPAddr
	drops   []int
	trace   trace
	inbox   chan []byte
	stopped chan struct{}
	stop    func()

	// The network's mutex guards these.
	sent     int
	linkFree time.Duration
}

func newSocket(n *network, side string, host byte, drops []int) *socket {
	stopped := make(chan struct{})
	return &socket{
		network: n,
		side:    side,
		address: &net.UDPAddr{IP: net.IPv4(192, 0, 2, host), Port: 443},
		drops:   drops,
		inbox:   make(chan []byte, 1),
		stopped: stopped,
		stop:    sync.OnceFunc(func() { close(stopped) }),
	}
}

// The inbox is full only once quic-go has stopped reading.
func (s *socket) deliver(payload []byte) {
	select {
	case s.inbox <- payload:
	default:
	}
}

func (s *socket) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case payload := <-s.inbox:
		return copy(buffer, payload), s.peer.address, nil
	case <-s.stopped:
		return 0, nil, os.ErrDeadlineExceeded
	}
}

func (s *socket) WriteTo(payload []byte, _ net.Addr) (int, error) {
	s.network.send(s, payload)
	return len(payload), nil
}

// SetReadDeadline ends all reading, which is the only use that quic-go has for it.
func (s *socket) SetReadDeadline(deadline time.Time) error {
	if !deadline.IsZero() {
		s.stop()
	}
	return nil
}

func (s *socket) SetDeadline(deadline time.Time) error { return s.SetReadDeadline(deadline) }
func (s *socket) SetWriteDeadline(time.Time) error     { return nil }
func (s *socket) LocalAddr() net.Addr                  { return s.address }

func (s *socket) Close() error {
	s.stop()
	return nil
}

// SyscallConn lets quic-go believe that it set Don't Fragment, without which it sends no MTU probes.
func (s *socket) SyscallConn() (syscall.RawConn, error) { return noDescriptor{}, nil }

// noDescriptor reports success without making any system call.
type noDescriptor struct{}

func (noDescriptor) Control(func(uintptr)) error    { return nil }
func (noDescriptor) Read(func(uintptr) bool) error  { return nil }
func (noDescriptor) Write(func(uintptr) bool) error { return nil }
