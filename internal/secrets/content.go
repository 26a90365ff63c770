package secrets

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// MaxSize bounds the Size of one revision's content.
const MaxSize = 1_000_000

// ErrEmpty refuses a new secret that has no content.
const ErrEmpty = errors.ConstError("missing secret value or filename")

var keyPattern = regexp.MustCompile(`^[a-z](-?[a-z0-9]){2,}$`)

const keyRule = "a key has three or more lowercase letters and digits, with single hyphens between them, and starts with a letter"

// Content is what a revision holds. In JSON its values are base64.
type Content map[string][]byte

// Format hides the content from every log line and error that it might be put in.
func (Content) Format(state fmt.State, _ rune) { _, _ = state.Write([]byte("(secret content)")) }

// Size counts the keys, and the values as base64.
func (c Content) Size() int {
	size := 0
	for key, value := range c {
		size += len(key) + base64.StdEncoding.EncodedLen(len(value))
	}
	return size
}

// Equal reports whether both have the same keys and values.
func (c Content) Equal(other Content) bool { return maps.EqualFunc(c, other, bytes.Equal) }

// Text returns the values as strings.
func (c Content) Text() map[string]string {
	text := make(map[string]string, len(c))
	for key, value := range c {
		text[key] = string(value)
	}
	return text
}

// Checksum is a SHA-256 of the content. It lets a guess be tested, so it is as secret as the content.
func (c Content) Checksum() string {
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(c)) {
		text = fmt.Appendf(text, "%s=%x\n", key, c[key])
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func (c Content) validate() error {
	for key := range c {
		if !keyPattern.MatchString(key) {
			return invalid("key not valid: " + keyRule)
		}
	}
	if c.Size() > MaxSize {
		return invalid("secret content too large: the limit is %d bytes, with values counted as base64", MaxSize)
	}
	return nil
}

// ReadContent reads the arguments key=VALUE, key#base64=ENCODED and key#file=PATH,
// and then the YAML or JSON map in file, if it is named. The last value for a key wins.
func ReadContent(args []string, file string, read func(path string) ([]byte, error)) (Content, error) {
	content := Content{}
	if err := content.addArguments(args, read); err != nil {
		return nil, err
	}
	if file != "" {
		data, err := read(file)
		if err == nil {
			err = content.addFile(file, data)
		}
		if err != nil {
			return nil, errors.Annotate(err, "cannot read the secret's content")
		}
	}
	return content, content.validate()
}

// CheckArguments checks the form of ReadContent's arguments, and reads no file.
func CheckArguments(args []string) error {
	return Content{}.addArguments(args, func(string) ([]byte, error) { return nil, nil })
}

func (c Content) addArguments(args []string, read func(path string) ([]byte, error)) error {
	for i, arg := range args {
		if err := c.addArgument(arg, read); err != nil {
			return errors.Annotatef(err, "cannot read value %d", i+1)
		}
	}
	return nil
}

func (c Content) addArgument(arg string, read func(path string) ([]byte, error)) error {
	key, value, found := strings.Cut(arg, "=")
	if !found {
		return invalid("want key=VALUE, key#base64=ENCODED or key#file=PATH")
	}
	if name, ok := strings.CutSuffix(key, "#file"); ok {
		data, err := read(value)
		if err != nil {
			return err
		}
		key, value = name, string(data)
	}
	return c.add(key, value)
}

func (c Content) add(key, value string) (err error) {
	key, encoded := strings.CutSuffix(key, "#base64")
	if !keyPattern.MatchString(key) {
		return invalid("key not valid: " + keyRule)
	}
	if !encoded {
		c[key] = []byte(value)
	} else if c[key], err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value), "")); err != nil {
		return invalid("the value is not base64")
	}
	return nil
}

func (c Content) addFile(name string, data []byte) error {
	entries, err := parseFile(name, data)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// YAML takes the start of many a password for a comment, an anchor or a tag.
		if entry.Value.IsNull() {
			return entry.Value.Errorf(`there is no value; write "" for an empty one, or if there is text, put it in quotes`)
		}
		if entry.Value.IsMap() || entry.Value.IsList() || entry.Value.HasLocalTag() {
			return entry.Value.Errorf("YAML does not read the value as text; put it in quotes")
		}
		value, err := entry.Value.Text()
		if err != nil {
			return entry.Value.Errorf("the value is not base64")
		}
		if err := c.add(entry.Key, value); err != nil {
			return entry.Value.Errorf("%v", err)
		}
	}
	return nil
}

// anchorName matches the one part of a value that the YAML parser repeats in its errors.
var anchorName = regexp.MustCompile(`unknown anchor .*`)

func parseFile(name string, data []byte) ([]yamlin.Entry, error) {
	root, err := yamlin.Parse(name, data)
	if err != nil {
		root, err = parseJSON(name, data, err)
	}
	switch {
	case err != nil:
		return nil, invalid("%s", anchorName.ReplaceAllString(err.Error(), `a value starts with "*"; put it in quotes`))
	case !root.IsMap():
		return nil, root.Errorf(`want a map of "key: value" lines; for a file that is one value, use key#file=PATH`)
	}
	return root.Map()
}

// parseJSON is for the escapes that JSON has and YAML lacks. What is not JSON either gets yamlErr.
func parseJSON(name string, data []byte, yamlErr error) (yamlin.Node, error) {
	var values map[string]string
	text, err := yamlin.DecodeText(name, data)
	if err != nil || !bytes.Contains(text, []byte(`\`)) || json.Unmarshal(text, &values) != nil {
		return yamlin.Node{}, yamlErr
	}
	if text, err = json.Marshal(values); err != nil {
		return yamlin.Node{}, yamlErr
	}
	return yamlin.Parse(name, text)
}
