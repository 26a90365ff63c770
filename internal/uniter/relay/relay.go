// Package relay carries a hook tool's invocation from jujuc to the unit's agent,
// and its output back.
//
// It uses only the lightest parts of the standard library, because jujuc starts
// once for every line that a charm logs. Files and standard input are read by
// jujuc when the agent asks, so paths mean what they mean to the hook, and a tool
// that needs no input leaves the hook's input alone.
package relay

import (
	"encoding/binary"
	"fmt"
	"io"
)

// The environment variables that lead a tool to its hook.
const (
	SocketVariable  = "JUJU_AGENT_SOCKET_ADDRESS"
	ContextVariable = "JUJU_CONTEXT_ID"
)

// MaxInput bounds a tool's arguments, and each file that it reads.
const MaxInput = 16 << 20

// maxMessage allows for output that escaping has made longer than the input.
const maxMessage = 4 * MaxInput

// A message is a kind followed by length-prefixed fields, which may hold any bytes.
type kind byte

const (
	kindCall      kind = iota + 1 // context id, tool, arguments...
	kindReadFile                  // path, or "-" for standard input
	kindWriteFile                 // path, content
	kindFileDone                  // error text, content
	kindExit                      // exit code, standard output, standard error
)

func send(w io.Writer, k kind, fields ...string) error {
	message := []byte{0, 0, 0, 0, byte(k)}
	for _, field := range fields {
		message = binary.BigEndian.AppendUint32(message, uint32(len(field)))
		message = append(message, field...)
	}
	binary.BigEndian.PutUint32(message, uint32(len(message)-4))
	_, err := w.Write(message)
	return err
}

func receive(r io.Reader) (kind, []string, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size == 0 || size > maxMessage {
		return 0, nil, fmt.Errorf("message of %d bytes is outside the limit of %d MiB", size, maxMessage>>20)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return 0, nil, err
	}
	var fields []string
	for rest := body[1:]; len(rest) > 0; {
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return 0, nil, errMalformed
		}
		end := 4 + binary.BigEndian.Uint32(rest)
		fields, rest = append(fields, string(rest[4:end])), rest[end:]
	}
	return kind(body[0]), fields, nil
}

type constError string

func (e constError) Error() string { return string(e) }

const errMalformed = constError("malformed message")
