package bootstrap

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/charm"
)

// The keys of Args.Config that are not model config.
const (
	apiPortKey   = "api-port"
	statePortKey = "state-port"
	timeoutKey   = "bootstrap-timeout"
)

// settings is Args, checked and converted.
type settings struct {
	dataDir   string
	base      string
	apiPort   int
	statePort int
	timeout   time.Duration
	// model is Args.Config without the controller's keys, laid over defaults.
	model, defaults config.Model
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

func check(ctx context.Context, args Args) (s settings, err error) {
	if !namePattern.MatchString(args.ControllerName) {
		return s, invalidf("a controller's name is up to 100 letters, digits, dots, hyphens and underscores, and starts with a letter or digit")
	}
	if s.dataDir, err = filepath.Abs(args.DataDir); err != nil {
		return s, errors.Trace(err)
	}
	if args.Base != "" {
		base, err := charm.ParseBase(args.Base)
		if err != nil {
			return s, err
		}
		s.base = base.String()
	}
	if err := s.readConfig(args); err != nil {
		return s, err
	}
	return s, checkBinaries(ctx, args.BinDir)
}

func (s *settings) readConfig(args Args) error {
	modelText := maps.Clone(args.Config)
	s.apiPort, s.statePort = instancecfg.DefaultAPIPort, instancecfg.DefaultStatePort
	seconds := 1200
	for _, field := range []struct {
		key, want string
		value     *int
	}{
		{apiPortKey, "a port number", &s.apiPort},
		{statePortKey, "a port number", &s.statePort},
		{timeoutKey, "a number of seconds", &seconds},
	} {
		if _, ok := args.ModelDefaults[field.key]; ok {
			return invalidf("%s is not a model's setting\nPass it with --config.", field.key)
		}
		text, ok := modelText[field.key]
		if !ok {
			continue
		}
		number, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
		if err != nil || number == 0 {
			return invalidf("cannot set %q: want %s from 1 to 65535, got %q", field.key, field.want, text)
		}
		*field.value = int(number)
		delete(modelText, field.key)
	}
	if s.apiPort == s.statePort {
		return invalidf("%s and %s are both %d, and must differ", apiPortKey, statePortKey, s.apiPort)
	}
	s.timeout = time.Duration(seconds) * time.Second

	defaults, err := config.New(args.ModelDefaults)
	if err != nil {
		return err
	}
	model, err := config.New(modelText)
	s.model, s.defaults = model.Inherit(defaults), defaults
	return err
}

// checkBinaries makes sure that the agents are there, and are of this client's release.
func checkBinaries(ctx context.Context, dir string) error {
	const advice = "grigri, jujud and jujuc belong together in one directory; install all three again."
	if runtime.GOOS != "linux" {
		// The agents cannot run here, so they cannot be asked for their version.
		if len(agentbin.Find(dir)) == 0 {
			return invalidf("there are no Linux agents in %q\nKeep grigri in the directory that its archive unpacked to, and put a link to it on your PATH.", filepath.Join(dir, "agents"))
		}
		return nil
	}
	for _, name := range []string{"jujud", "jujuc"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			return invalidf("there is no program %q in %q\n%s", name, dir, advice)
		}
	}
	jujud, err := filepath.Abs(filepath.Join(dir, "jujud"))
	if err != nil {
		return errors.Trace(err)
	}
	output, err := exec.CommandContext(ctx, jujud, "version").Output()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return invalidf("cannot run %q: %v\n%s", jujud, err, advice)
	}
	found, _, _ := strings.Cut(strings.TrimSpace(string(output)), "-")
	if want := version.Current().String(); found != want {
		return invalidf("%q is version %.40q, and this client is %s\n%s", jujud, found, want, advice)
	}
	return nil
}

func invalidf(format string, args ...any) error {
	return errors.NewNotValid(nil, fmt.Sprintf(format, args...))
}
