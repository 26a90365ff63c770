package relay

import (
	"errors"
	"io"
	"strconv"
)

// Call is the agent's side of one invocation.
type Call struct {
	ContextID string
	Tool      string
	Args      []string

	conn io.ReadWriter
}

// Result is how a tool ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Receive reads the invocation from a new connection.
func Receive(conn io.ReadWriter) (*Call, error) {
	k, fields, err := receive(conn)
	if err != nil {
		return nil, err
	}
	if k != kindCall || len(fields) < 2 {
		return nil, errMalformed
	}
	return &Call{ContextID: fields[0], Tool: fields[1], Args: fields[2:], conn: conn}, nil
}

// ReadFile has the caller read a file, or its standard input if path is "-".
func (c *Call) ReadFile(path string) ([]byte, error) {
	return c.fileRequest(kindReadFile, path)
}

// WriteFile has the caller write a file.
func (c *Call) WriteFile(path, content string) error {
	_, err := c.fileRequest(kindWriteFile, path, content)
	return err
}

func (c *Call) fileRequest(k kind, fields ...string) ([]byte, error) {
	if err := send(c.conn, k, fields...); err != nil {
		return nil, err
	}
	k, reply, err := receive(c.conn)
	switch {
	case err != nil:
		return nil, err
	case k != kindFileDone || len(reply) != 2:
		return nil, errMalformed
	case reply[0] != "":
		return nil, errors.New(reply[0])
	}
	return []byte(reply[1]), nil
}

// Finish ends the invocation.
func (c *Call) Finish(result Result) error {
	return send(c.conn, kindExit, strconv.Itoa(result.Code), result.Stdout, result.Stderr)
}

// Refuse fails an invocation, which need not have been received.
func Refuse(conn io.Writer, reason string) error {
	return send(conn, kindExit, "1", "", "ERROR "+reason+"\n")
}
