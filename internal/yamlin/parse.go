// Package yamlin is the one reader of the YAML that people write.
//
// It accepts files as editors really save them: with a byte-order mark, with
// CRLF, or in UTF-16. A scalar keeps the text that was typed until the caller
// says which type it wants, so 1.10 stays "1.10" and "no" stays a word. Size,
// depth and alias expansion are bounded, and every error satisfies
// errors.NotValid and names the file and the line.
package yamlin

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxSize is the size in bytes of the largest file that is read.
	MaxSize = 4 << 20

	maxDepth = 100
	// maxExpansion bounds what aliases may add to a document: a byte for each
	// byte of text, and nodeCost for each node.
	maxExpansion = 16 << 20
	nodeCost     = 32
)

// ReadFile parses the file at path.
func ReadFile(path string) (Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return Node{}, errors.Trace(err)
	}
	defer f.Close()
	return Read(path, f)
}

// Read parses what r holds. Errors call it by the name file.
func Read(file string, r io.Reader) (Node, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return Node{}, errors.Annotatef(err, "cannot read %s", file)
	}
	return Parse(file, data)
}

// ReadDocuments parses a file that may hold several documents, and returns those that are not empty.
func ReadDocuments(path string) ([]Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, errors.Trace(err)
	}
	return ParseDocuments(path, data)
}

// ParseDocuments is ReadDocuments for a file's content.
func ParseDocuments(file string, data []byte) ([]Node, error) { return parse(file, data, true) }

// Parse parses one YAML document. An empty one is a null Node.
func Parse(file string, data []byte) (Node, error) {
	documents, err := parse(file, data, false)
	if len(documents) == 0 {
		return Node{file: file}, err
	}
	return documents[0], nil
}

func parse(file string, data []byte, several bool) ([]Node, error) {
	if len(data) > MaxSize {
		return nil, invalid(file, 0, "the file is larger than the limit of 4 MiB")
	}
	text, err := DecodeText(file, data)
	if err != nil {
		return nil, err
	}
	var documents []Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	e := expander{file: file}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		next := Node{file: file, node: document.Content[0]}
		if next.IsNull() {
			continue
		}
		if len(documents) > 0 && !several {
			return nil, invalid(file, document.Line, `a second document starts here; remove the "---" line or split the file`)
		}
		if next.node, err = e.expand(next.node, 1, false); err != nil {
			return nil, err
		}
		documents = append(documents, next)
	}
}

// DecodeText turns a text file into UTF-8 without a byte-order mark.
func DecodeText(file string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, invalid(file, 0, err.Error())
	}
	line := 0
	for content := range bytes.Lines(text) {
		line++
		if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return nil, invalid(file, line, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

func syntaxError(file string, text []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	var line int
	if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil {
		_, message, _ = strings.Cut(message, ": ")
	}
	// The parser's words hide the common causes, and it may blame the line before or after.
	lines := strings.Split(string(text), "\n")
	for i := max(line-2, 0); i < min(line+1, len(lines)); i++ {
		if cause := commonCause(lines[i]); cause != "" {
			return invalid(file, i+1, cause)
		}
	}
	return invalid(file, line, message)
}

// commonCause names what copying from a web page or a chat does to a line of YAML.
func commonCause(line string) string {
	switch content := strings.TrimLeft(line, " "); {
	case strings.HasPrefix(content, "\t"):
		return "YAML is indented with spaces, and this line has a tab"
	case strings.HasPrefix(line, "```"):
		return "this is a Markdown code fence; remove the lines that start with ```"
	case strings.HasPrefix(content, "\u00a0") || strings.HasPrefix(content, "-\u00a0") || strings.Contains(content, ":\u00a0"):
		return "this line has a no-break space (U+00A0) where YAML needs a plain one"
	}
	return ""
}

func invalid(file string, line int, message string) error {
	if line > 0 {
		file = fmt.Sprintf("%s, line %d", file, line)
	}
	return errors.NewNotValid(nil, file+": "+message)
}
