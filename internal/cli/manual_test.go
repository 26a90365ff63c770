package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	"github.com/spf13/cobra"
	gc "gopkg.in/check.v1"
)

// manualSuite holds the README and docs/ to the files and commands that exist.
type manualSuite struct {
	pages map[string]string
}

var _ = gc.Suite(&manualSuite{})

const readme = "../../README.md"

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode = regexp.MustCompile("`([^`]+)`")
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// quotedCommand ends where the shell, a comment or a message's quotation would end it.
	quotedCommand = regexp.MustCompile(`(?m)(?:^ *|[$#|&] |\$\(|")grigri ([a-z-](?:'[^'\n]*'|[^\n"#|&;>)])*)`)
	quotedWord    = regexp.MustCompile(`'[^']*'|[^\s\[\]]+`)
)

func (s *manualSuite) SetUpSuite(c *gc.C) {
	paths, err := filepath.Glob("../../docs/*.md")
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(paths, gc.Not(gc.HasLen), 0)
	s.pages = map[string]string{}
	for _, path := range append(paths, readme) {
		text, err := os.ReadFile(path)
		c.Assert(err, jc.ErrorIsNil)
		s.pages[path] = string(text)
	}
}

func (s *manualSuite) TestLinksResolve(c *gc.C) {
	for path, text := range s.pages {
		for _, link := range captured(linkTarget, fencedCode.ReplaceAllString(text, "")) {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				c.Errorf("%s links to %s: %v", path, link, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(s.pages[target]), anchor) {
				c.Errorf("%s links to %s, and there is no such heading", path, link)
			}
		}
	}
}

func (s *manualSuite) TestTheReadmeListsEveryPage(c *gc.C) {
	for path := range s.pages {
		if path != readme && !strings.Contains(s.pages[readme], "](docs/"+filepath.Base(path)) {
			c.Errorf("the README has no link to %s", path)
		}
	}
}

func (s *manualSuite) TestCommandsAndFlagsExist(c *gc.C) {
	root := (&invocation{}).rootCommand()
	for path, text := range s.pages {
		spans := captured(inlineCode, fencedCode.ReplaceAllString(text, ""))
		for i, span := range spans {
			// Prose often leaves out the program's name.
			first, _, _ := strings.Cut(span, " ")
			if cmd, _, err := root.Find([]string{first}); err == nil && cmd != root && !cmd.Hidden && strings.Contains(span, " -") {
				span = "grigri " + span
			}
			spans[i] = strings.ReplaceAll(span, "\n", " ")
		}
		for _, code := range append(spans, fencedCode.FindAllString(text, -1)...) {
			for _, line := range captured(quotedCommand, code) {
				if unknown := unknownWord(root, quotedWord.FindAllString(line, -1)); unknown != "" {
					c.Errorf("%s has %q, and there is no %s", path, "grigri "+line, unknown)
				}
			}
		}
	}
}

func (s *manualSuite) TestTheCommandLinePageListsEveryCommand(c *gc.C) {
	page := s.pages["../../docs/cli.md"]
	for _, cmd := range (&invocation{}).rootCommand().Commands() {
		if !cmd.Hidden && !regexp.MustCompile("`(grigri )?"+cmd.Name()+"[ `]").MatchString(page) {
			c.Errorf("cli.md lacks %s", cmd.Name())
		}
	}
}

// unknownWord returns the command or the first flag in words that does not exist.
func unknownWord(root *cobra.Command, words []string) string {
	cmd, args, err := root.Find(words)
	if err != nil || cmd.Hidden {
		return words[0]
	}
	cmd.InitDefaultHelpFlag()
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case arg == "--", cmd.Name() == "ssh" && !strings.HasPrefix(arg, "-"):
			// The rest is another program's.
			return ""
		case strings.HasPrefix(arg, "--") && cmd.Flags().Lookup(name) == nil:
			return arg
		case len(name) == 1 && arg == "-"+name && cmd.Flags().ShorthandLookup(name) == nil:
			return arg
		}
	}
	return ""
}

func anchorsOf(page string) []string {
	anchors := captured(heading, fencedCode.ReplaceAllString(page, ""))
	punctuation := regexp.MustCompile(`[^\w -]`)
	for i, title := range anchors {
		anchors[i] = strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
	}
	return anchors
}

func captured(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
