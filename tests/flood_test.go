package tests

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/introspect"
)

type floodSuite struct{ localSuite }

var _ = gc.Suite(&floodSuite{})

// floodCharm's install floods in four ways at once, until there is a line to read from the pipe that its config names.
var floodCharm = map[string]string{
	"metadata.yaml": "name: loud\nsummary: s\ndescription: d\n",
	"config.yaml":   "options: {pipe: {type: string}}\n",
	"hooks/install": `#!/bin/sh
long=$(head -c 100000 /dev/zero | tr '\0' x)
yes "$(printf %.1000s "$long")" >&2 &
lines=$!
tr '\0' x </dev/zero >&2 &
line=$!
while juju-log "$long"; do :; done &
tool=$!
read -r _ <"$(config-get pipe)"
kill $lines $line $tool
yes "from a child that outlives its hook" >&2 &
status-set active
`,
}

func (s *floodSuite) TestFloodCostsNobodyElse(c *gc.C) {
	s.Run(c, "bootstrap", "local", "flood", "--config", "allow-unconfined=true", "--config", "model-logs-size=1M")
	s.Run(c, "deploy", writeCharm(c, map[string]string{
		"metadata.yaml": "name: quiet\nsummary: s\ndescription: d\n",
		"hooks/install": "#!/bin/sh\njuju-log before the flood\nstatus-set active\n",
	}))
	s.AwaitActive(c, "quiet/0")
	logOf := func(args ...string) string {
		return s.Try(append([]string{"debug-log", "--replay", "--no-tail"}, args...)...).Stdout
	}
	quiet := func(message string) bool { return strings.Contains(logOf("--include", "quiet/0"), message) }
	s.Await(c, "the quiet unit's log", func() bool { return quiet("before the flood") })

	path := filepath.Join(c.MkDir(), "pipe")
	c.Assert(syscall.Mkfifo(path, 0o600), jc.ErrorIsNil)
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	c.Assert(err, jc.ErrorIsNil)
	defer pipe.Close()
	s.Run(c, "deploy", writeCharm(c, floodCharm), "--to", "0", "--config", "pipe="+path)
	machine := s.findAgent(c)
	s.Await(c, "the flood to use up its burst", func() bool { return s.bytesUnder("unit-loud-0.log") > 3<<20 })
	// This goes on another machine, since the flood holds this one's lock.
	s.Run(c, "deploy", writeCharm(c, map[string]string{
		"metadata.yaml": "name: late\nsummary: s\ndescription: d\n",
		"hooks/install": "#!/bin/sh\njuju-log during the flood\n",
	}))
	s.Await(c, "another unit's log", func() bool { return strings.Contains(logOf("--include", "late/0"), "during the flood") })
	var stats introspect.Stats
	machine.get(c, introspect.StatsPath, &stats)
	c.Check(stats.HeapBytes < 64<<20, jc.IsTrue, gc.Commentf("%+v", stats))

	_, err = pipe.WriteString("enough\n")
	c.Assert(err, jc.ErrorIsNil)
	s.AwaitActive(c, "loud/0")
	notice := regexp.MustCompile(`(?s)WARNING juju.worker.logsender .*\d+ log messages \(.*\) were dropped, the last from unit.loud/0.*ran "install" hook`)
	s.Await(c, "word of the drops", func() bool { return notice.MatchString(logOf("--include", "loud/0", "--include-module", "juju")) })
	c.Check(scrape(c, s.Operator, "flood"), gc.Matches, `(?s).*\ngrigri_log_dropped_records_total\{model="[^"]+"\} [1-9].*`)
	c.Check(quiet("before the flood"), jc.IsTrue)
	// A file may run over its part of the budget by one message.
	s.Await(c, "the controller's logs to fit", func() bool { return s.bytesUnder("0*.log") < 1<<20+256<<10 })
	// This is the burst and ten minutes' ration. Unchecked, the flood writes more in a second.
	c.Check(s.bytesUnder("unit-loud-0.log*") < 24<<20, jc.IsTrue)
}

// bytesUnder adds up the files, on all machines, whose names match.
func (s *floodSuite) bytesUnder(pattern string) (size int64) {
	_ = filepath.WalkDir(s.Data, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if matched, _ := filepath.Match(pattern, entry.Name()); matched {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
