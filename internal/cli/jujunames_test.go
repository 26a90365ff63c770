package cli

import (
	"regexp"
	"strings"

	jc "github.com/juju/testing/checkers"
	"github.com/spf13/cobra"
	gc "gopkg.in/check.v1"
)

func (s *usageSuite) TestALackingCommandSaysWhatToDo(c *gc.C) {
	const explanation = `Grigri does not have Juju's command "offers"\nRelations stay within a model.*"grigri integrate"\.`
	s.fails(c, exitUsage, explanation, "offers", "--model", "dev", "--format", "json")
	s.fails(c, exitUsage, explanation, "list-offers", "--help")
	c.Check(s.run(c, "help", "offers"), gc.Matches, explanation+"\n")
	c.Check(s.run(c, "help", "commands"), gc.Not(jc.Contains), "find-offers")
	s.fails(c, exitUsage, `unknown command "stauts".*status.*`, "help", "stauts")
}

func (s *usageSuite) TestAdviceNamesCommandsAndFlagsThatExist(c *gc.C) {
	root := (&invocation{}).rootCommand()
	for _, instead := range alternatives() {
		for _, match := range regexp.MustCompile(`"grigri ([\w-]+)(?: --([\w-]+))?`).FindAllStringSubmatch(instead.advice, -1) {
			cmd, _, err := root.Find(match[1:2])
			c.Assert(err, jc.ErrorIsNil)
			c.Check(!cmd.Hidden && (match[2] == "" || cmd.Flag(match[2]) != nil), jc.IsTrue, gc.Commentf("%s", match[0]))
		}
	}
}

func (s *usageSuite) TestACommandGetsJujusAliasesAndReplacesItsExplanation(c *gc.C) {
	root, offers := &cobra.Command{Use: "grigri"}, &cobra.Command{Use: "offers"}
	root.AddCommand(offers)
	(&invocation{}).addJujuNames(root)
	for _, name := range []string{"offers", "list-offers"} {
		found, _, err := root.Find([]string{name})
		c.Check(err, jc.ErrorIsNil)
		c.Check(found == offers, jc.IsTrue)
	}
}

func (s *usageSuite) TestNoNameMeansTwoCommands(c *gc.C) {
	seen := map[string]bool{}
	for _, cmd := range (&invocation{}).rootCommand().Commands() {
		for _, name := range append([]string{cmd.Name()}, cmd.Aliases...) {
			c.Check(seen[name], jc.IsFalse, gc.Commentf("%s", name))
			seen[name] = true
		}
	}
}

// These are the command lines that jubilant builds, each with all its options.
func (s *usageSuite) TestJubilantsCommandLinesParse(c *gc.C) {
	for line := range strings.Lines(`add-machine --model m lxd:0 --base ubuntu@24.04 --constraints mem=1G --constraints cores=2 -n 2 --private-key a --public-key b
		add-secret --model m login --info text --file f
		add-ssh-key --model m one two
		add-unit --model m web --attach-storage data/0,data/1 --num-units 2 --to 0,1
		config --model m --format json web
		config --model m web a=1 b=true --reset c,d
		debug-log --model m --limit 0
		deploy --model m ./web site --attach-storage data/0 --base ubuntu@24.04 --bind db=alpha --channel edge --config a=1 --constraints mem=1G --force --num-units 2 --overlay o --resource r=f --revision 3 --storage data=1G --to 0,1 --trust
		destroy-model m --no-prompt --destroy-storage --force --no-wait --release-storage --timeout 60.0s
		exec --model m --format json --unit web/0 --wait 0.001s -- echo -n one
		grant-secret --model m login web,db
		integrate --model m web db
		model-config --model m a=1 --reset b,c
		model-constraints --model m --format json
		refresh --model m web --base ubuntu@24.04 --storage data=1G --channel edge --config a=1 --force --force-base --force-units --path ./web --resource r=f --revision 3 --trust
		remove-application --model m --no-prompt web db --destroy-storage --force
		remove-relation --model m web db --force
		remove-secret --model m login --revision 1
		remove-ssh-key --model m one two
		remove-unit --model m --no-prompt web/0 web/1 --destroy-storage --force
		run --model m --format json web/leader backup --wait 60.0s --params f
		scp --model m --no-host-key-checks -- -r -i key here web/0:/there
		secrets --model m --owner web --format json
		set-model-constraints --model m mem=1G cores=4
		show-secret --model m login --format json --reveal --revisions --revision 1
		show-unit --model m web/0 --format json
		ssh --model m --no-host-key-checks root@web/0 -i key ls -l
		trust --model m web --remove --scope cluster
		update-secret --model m login --info text --name other --auto-prune --file f`) {
		checkParses(c, strings.Fields(line))
	}
}
