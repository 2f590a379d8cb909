package peer

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/qlog"
	"github.com/quic-go/quic-go/qlogwriter"
)

// The first bits of a Retry packet (RFC 9000, section 17.2.5).
const retryBits = 0xf0

// trace learns from qlog events what one side's encrypted packets hold.
type trace struct {
	mutex          sync.Mutex
	unsent         []packet
	initialBytes   int64
	handshakeBytes int64
}

type packet struct {
	bytes int
	text  string
}

func (t *trace) start(context.Context, bool, quic.ConnectionID) qlogwriter.Trace { return t }
func (t *trace) AddProducer() qlogwriter.Recorder                                { return t }
func (t *trace) Close() error                                                    { return nil }

func (t *trace) RecordEvent(event qlogwriter.Event) {
	sent, ok := event.(qlog.PacketSent)
	if !ok {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var frames []string
	for _, frame := range sent.Frames {
		frames = append(frames, describeFrame(frame.Frame))
		crypto, ok := frame.Frame.(*qlog.CryptoFrame)
		if !ok {
			continue
		}
		switch end := crypto.Offset + crypto.Length; sent.Header.PacketType {
		case qlog.PacketTypeInitial:
			t.initialBytes = max(t.initialBytes, end)
		case qlog.PacketTypeHandshake:
			t.handshakeBytes = max(t.handshakeBytes, end)
		}
	}
	text := fmt.Sprintf("%s %d [%s]", sent.Header.PacketType, sent.Raw.Length, strings.Join(frames, " "))
	t.unsent = append(t.unsent, packet{sent.Raw.Length, text})
}

// cryptoBytes gives how far the CRYPTO streams were sent.
func (t *trace) cryptoBytes() (initial, handshake int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.initialBytes, t.handshakeBytes
}

// describe must see every datagram in order, since it matches them to packets by length.
func (t *trace) describe(datagram []byte) string {
	// A Retry belongs to no connection, so it is not traced.
	if datagram[0]&retryBits == retryBits {
		return "retry"
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var packets []string
	for left := len(datagram); left > 0 && len(t.unsent) > 0; t.unsent = t.unsent[1:] {
		left -= t.unsent[0].bytes
		packets = append(packets, t.unsent[0].text)
	}
	return strings.Join(packets, ", ")
}

func describeFrame(frame any) string {
	switch frame := frame.(type) {
	case *qlog.CryptoFrame:
		return fmt.Sprintf("Crypto(%d+%d)", frame.Offset, frame.Length)
	case *qlog.StreamFrame:
		if frame.Fin {
			return fmt.Sprintf("Stream(%d+%d FIN)", frame.Offset, frame.Length)
		}
		return fmt.Sprintf("Stream(%d+%d)", frame.Offset, frame.Length)
	case *qlog.PaddingFrame:
		return fmt.Sprintf("Padding(%d)", frame.Length)
	}
	return strings.TrimSuffix(reflect.Indirect(reflect.ValueOf(frame)).Type().Name(), "Frame")
}
