module pqshake/tests/peers/quic-go

go 1.26.0

require github.com/quic-go/quic-go v0.67.0

require (
	golang.org/x/crypto v0.60.0 // indirect
	golang.org/x/net v0.64.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)
