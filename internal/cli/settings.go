package cli

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// settings is a set of changes to config. A value is text as typed, which the
// controller converts by its key's type. A nil value resets its key.
type settings map[string]*string

// values leaves out the resets.
func (s settings) values() map[string]string {
	values := map[string]string{}
	for key, value := range s {
		if value != nil {
			values[key] = *value
		}
	}
	return values
}

// wire has nil for each reset.
func (s settings) wire() map[string]any {
	values := map[string]any{}
	for key, value := range s {
		values[key] = nil
		if value != nil {
			values[key] = *value
		}
	}
	return values
}

// settingArgs is config as a command line gives it. Files apply in order, and
// then the keys given directly.
type settingArgs struct {
	files  []yamlin.Node
	direct settings
}

// readConfigFlag reads the values of a --config flag: each a YAML file, or KEY=VALUE.
func (inv *invocation) readConfigFlag(values []string) (settingArgs, error) {
	var files, pairs []string
	for _, value := range values {
		if strings.Contains(value, "=") {
			pairs = append(pairs, value)
		} else {
			files = append(files, value)
		}
	}
	return inv.readSettingArgs(files, pairs, nil)
}

func (inv *invocation) readSettingArgs(files, pairs, reset []string) (settingArgs, error) {
	args := settingArgs{direct: settings{}}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return settingArgs{}, usageErrorf("expected \"key=value\", got %q", pair)
		}
		if !utf8.ValidString(pair) {
			return settingArgs{}, usageErrorf("cannot set %q: the value is not UTF-8 text", key)
		}
		if earlier := args.direct[key]; earlier != nil && *earlier != value {
			return settingArgs{}, usageErrorf("key %q specified more than once", key)
		}
		args.direct[key] = &value
	}
	for _, key := range reset {
		if key = strings.TrimSpace(key); key == "" || strings.Contains(key, "=") {
			return settingArgs{}, usageErrorf("cannot reset %q: --reset takes keys, such as a,b", key)
		}
		if args.direct[key] != nil {
			return settingArgs{}, usageErrorf("cannot set and reset key %q simultaneously", key)
		}
		args.direct[key] = nil
	}
	for _, path := range files {
		file, err := inv.readYAML(path)
		if err != nil {
			return settingArgs{}, err
		}
		if file.IsNull() {
			inv.warnf("there are no settings in %q", path)
		}
		args.files = append(args.files, file)
	}
	return args, nil
}

func (inv *invocation) readYAML(path string) (yamlin.Node, error) {
	if path == "-" {
		// Not an activity, whose spinner would erase what a person types.
		inv.infof("Reading settings from standard input")
		return yamlin.Read("standard input", inv.Stdin)
	}
	file, err := yamlin.ReadFile(inv.expandHome(path))
	if errors.Is(err, fs.ErrNotExist) {
		return file, errors.Errorf("cannot read config from %q: there is no such file\nGive a YAML file, or KEY=VALUE.", path)
	}
	return file, errors.Annotate(err, "cannot read config")
}

// expandHome does what a shell does not do inside an argument, as in --config=~/a.yaml.
func (inv *invocation) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && inv.Getenv("HOME") != "" {
		return filepath.Join(inv.Getenv("HOME"), rest)
	}
	return path
}

// forModel reads files that map keys to values, or that "model-config --format yaml" wrote.
func (a settingArgs) forModel() (settings, error) {
	changes := settings{}
	for _, file := range a.files {
		entries, err := file.Map()
		if err != nil {
			return nil, errors.Annotate(err, "cannot read config")
		}
		for _, entry := range entries {
			value := entry.Value
			if value.Get("source").Exists() {
				value = value.Get("value")
			}
			if changes[entry.Key], err = textOrReset(value); err != nil {
				return nil, errors.Annotate(err, "cannot read config")
			}
		}
	}
	maps.Copy(changes, a.direct)
	return changes, nil
}

func textOrReset(value yamlin.Node) (*string, error) {
	if value.IsNull() {
		return nil, nil
	}
	text, err := value.Text()
	return &text, err
}

// readModelConfig reads a --config flag for a new model. It warns of keys with
// no effect, apart from those that the caller names.
func (inv *invocation) readModelConfig(values []string, alsoKnown ...string) (map[string]string, error) {
	args, err := inv.readConfigFlag(values)
	if err != nil {
		return nil, err
	}
	changes, err := args.forModel()
	inv.warnOfUnknownKeys(changes, alsoKnown...)
	return changes.values(), err
}

func (inv *invocation) warnOfUnknownKeys(changes settings, alsoKnown ...string) {
	for _, key := range slices.Sorted(maps.Keys(changes.values())) {
		if !config.Known(key) && !config.Fixed(key) && !slices.Contains(alsoKnown, key) {
			inv.warnf("key %q has no effect in Grigri: possible misspelling", key)
		}
	}
}

const trustOption = "trust"

// applicationSettings checks the arguments against a charm's options. KEY=@FILE
// takes its value from the file.
func (inv *invocation) applicationSettings(args settingArgs, application string, options map[string]charm.Option) (settings, error) {
	declared := charm.Config{Options: map[string]charm.Option{trustOption: {Type: charm.TypeBoolean}}}
	maps.Copy(declared.Options, options)
	changes := settings{}
	for _, file := range args.files {
		if err := readApplicationFile(changes, file, application, declared); err != nil {
			return nil, err
		}
	}
	for key, value := range args.direct {
		if value != nil && strings.HasPrefix(*value, "@") {
			content, err := readValueFile(inv.expandHome((*value)[1:]))
			if err != nil {
				return nil, errors.Annotatef(err, "cannot read the value of %q from a file", key)
			}
			value = &content
		}
		changes[key] = value
	}
	_, err := declared.ParseText(changes.values())
	return changes, err
}

// readApplicationFile reads a file that has settings under the application's
// name, or one that "config APPLICATION" wrote.
func readApplicationFile(changes settings, file yamlin.Node, application string, declared charm.Config) error {
	if _, err := file.Map(); err != nil {
		return err
	}
	if file.Get("charm").Exists() && file.Get("settings").IsMap() {
		return readConfigOutput(changes, file.Get("settings"))
	}
	if !file.Get(application).Exists() {
		return file.Errorf("no settings found for %q\nPut them under a line that reads \"%s:\".", application, application)
	}
	parsed, err := declared.ParseYAML(file.Get(application))
	for key, value := range parsed {
		changes[key] = nil
		if value != nil {
			changes[key] = new(plainValue(value))
		}
	}
	return err
}

func readConfigOutput(changes settings, options yamlin.Node) error {
	entries, err := options.Map()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := entry.Value.Map(); err != nil {
			return err
		}
		value, err := textOrReset(entry.Value.Get("value"))
		if err != nil {
			return err
		}
		// An untouched default must stay one, to follow the charm's.
		source, _ := entry.Value.Get("source").Text()
		if fallback, _ := entry.Value.Get("default").Text(); source == "default" && value != nil && *value == fallback {
			value = nil
		}
		changes[entry.Key] = value
	}
	return nil
}

func readValueFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Trace(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, yamlin.MaxSize+1))
	if err != nil {
		return "", errors.Trace(err)
	}
	if len(data) > yamlin.MaxSize {
		return "", errors.Errorf("%s is larger than the limit of 4 MiB", path)
	}
	text, err := yamlin.DecodeText(path, data)
	return string(text), err
}

// configRequest is what the arguments of config or model-config ask for: to
// change something, to show one key, or else to show all.
type configRequest struct {
	settingArgs
	key string
}

func (r configRequest) changes() bool { return len(r.files)+len(r.direct) > 0 }

func (inv *invocation) readConfigRequest(args, files, reset []string) (request configRequest, err error) {
	if len(args) > 0 && !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "=") }) {
		if len(args) > 1 || len(files)+len(reset) > 0 {
			return configRequest{}, usageErrorf("cannot show %q: ask for one key alone, or set keys with KEY=VALUE", args[0])
		}
		return configRequest{key: args[0]}, nil
	}
	request.settingArgs, err = inv.readSettingArgs(files, args, reset)
	return request, err
}
