package runner

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
)

const (
	// maxLine is where a longer line is split.
	maxLine = 16 << 10
	// linger is how long output is awaited from a process that outlives its hook.
	linger = 100 * time.Millisecond
	// maxBacklog is the most that a pipe can hold.
	maxBacklog = 1 << 20
)

// outputLog passes on what is written to a pipe.
type outputLog struct {
	reader, writer *os.File
	done           chan struct{}
}

// openOutput copies to sink or, if that is nil, logs each line.
func (p Process) openOutput(sink io.Writer, level loggo.Level) (*outputLog, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, errors.Annotate(err, "cannot make a pipe for the hook's output")
	}
	o := &outputLog{reader: reader, writer: writer, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		// On a busy machine the deadline can pass with the hook's last words unread.
		source := io.MultiReader(untilDeadline{reader}, io.LimitReader(backlog{reader}, maxBacklog))
		if sink != nil {
			// Should the sink fail, the process must still not block.
			_, _ = io.Copy(sink, source)
			_, _ = io.Copy(io.Discard, source)
			return
		}
		lines := bufio.NewReaderSize(source, maxLine)
		for {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			p.Logger.Logf(level, "%s", line)
			if level == loggo.WARNING {
				p.Tail.Add(string(line))
			}
		}
	}()
	return o, nil
}

// close logs what is left, without waiting for daemons that inherited the pipe.
func (o *outputLog) close() {
	o.writer.Close()
	// The kernel's deadline is in real time, whatever the agent's clock says.
	_ = o.reader.SetReadDeadline(time.Now().Add(linger))
	<-o.done
	o.reader.Close()
}

// untilDeadline ends at the pipe's read deadline.
type untilDeadline struct{ pipe *os.File }

func (r untilDeadline) Read(p []byte) (int, error) {
	n, err := r.pipe.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}

// backlog reads what is in the pipe already.
type backlog struct{ pipe *os.File }

func (r backlog) Read(p []byte) (n int, err error) {
	raw, err := r.pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
